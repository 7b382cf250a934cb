#include "kernels/pulp/runtime/print_format.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>

#include "models/base/errors.hpp"
#include "models/base/text.hpp"

namespace tilebench::pulp {
namespace {

constexpr Index widest_field = 4096;

class Formatter {
 public:
  Formatter(std::string_view format, std::uint32_t arguments, const ReadByte& read)
      : rest_(format), next_argument_(arguments), read_(read) {}

  std::string format_all() {
    std::string result;
    while (!rest_.empty()) {
      const char letter = consume_character();
      if (letter == '%')
        result += format_conversion();
      else
        result += letter;
    }
    return result;
  }

 private:
  char consume_character() {
    if (rest_.empty()) throw SimulationFault("printf: the format ends inside a conversion");
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string_view consume_any_of(std::string_view letters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(letters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool consume(char letter) { return rest_.starts_with(letter) && consume_character() == letter; }

  std::uint64_t read_argument(int bytes) {
    next_argument_ = static_cast<std::uint32_t>(round_up(next_argument_, bytes));
    std::uint64_t value = 0;
    for (int byte = 0; byte < bytes; ++byte) value |= std::uint64_t{read_(next_argument_++)} << 8 * byte;
    return value;
  }

  /// A width or a precision.
  int read_field_size() {
    const std::optional<Index> size = consume('*') ? static_cast<std::int32_t>(read_argument(4))
                                                   : parse_integer("0" + std::string(consume_any_of("0123456789")));
    if (!size || std::abs(*size) > widest_field)
      throw SimulationFault(std::format("printf: a field is wider than {} characters", widest_field));
    return static_cast<int>(*size);
  }

  std::string format_conversion() {
    flags_ = consume_any_of("-+ #0");
    width_ = read_field_size();
    precision_ = consume('.') ? read_field_size() : -1;
    const std::string_view length = consume_any_of("hljzt");
    const int bits = length == "ll" || length == "j" ? 64 : length == "hh" ? 8 : length == "h" ? 16 : 32;
    const char letter = consume_character();
    if (letter == '%') return "%";
    if (letter == 'c') return pad_field(std::string(1, static_cast<char>(read_argument(4))));
    if (letter == 'p') return pad_field(std::format("{:#x}", read_argument(4)));
    if (letter == 's') {
      const auto address = static_cast<std::uint32_t>(read_argument(4));
      return pad_field(address == 0 ? "(null)" : read_string(read_, address, static_cast<std::size_t>(precision_)));
    }
    if (std::string_view("fFeEgGaA").contains(letter))
      return format_on_host({letter}, std::bit_cast<double>(read_argument(8)));
    if (!std::string_view("diuoxX").contains(letter))
      throw SimulationFault(std::format("printf: the conversion %{}{} is not supported", length, letter));
    const unsigned long long top = read_argument(bits == 64 ? 8 : 4) << (64 - bits);
    if (letter == 'd' || letter == 'i') return format_on_host("lld", static_cast<long long>(top) >> (64 - bits));
    return format_on_host({'l', 'l', letter}, top >> (64 - bits));
  }

  std::string pad_field(const std::string& text) const {
    const bool to_left = width_ < 0 || flags_.contains('-');
    const std::string padding(std::max<Index>(0, std::abs(width_) - std::ssize(text)), ' ');
    return to_left ? text + padding : padding + text;
  }

  template <class Number>
  std::string format_on_host(const std::string& conversion, Number value) const {
    const std::string format = std::format("%{}*.*{}", flags_, conversion);
    std::string text(std::snprintf(nullptr, 0, format.c_str(), width_, precision_, value), '\0');
    std::snprintf(text.data(), text.size() + 1, format.c_str(), width_, precision_, value);
    return text;
  }

  std::string_view rest_;
  std::uint32_t next_argument_;
  const ReadByte& read_;
  std::string_view flags_;
  int width_ = 0;
  int precision_ = -1;
};

}  // namespace

std::string read_string(const ReadByte& read, std::uint32_t address, std::size_t limit) {
  std::string text;
  while (text.size() < limit) {
    const std::uint8_t letter = read(address++);
    if (letter == 0) break;
    text += static_cast<char>(letter);
  }
  return text;
}

std::string print_format(std::string_view format, std::uint32_t arguments, const ReadByte& read) {
  return Formatter(format, arguments, read).format_all();
}

}  // namespace tilebench::pulp
