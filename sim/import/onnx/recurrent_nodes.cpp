// LSTM, GRU and RNN. For each direction, one layer projects the whole sequence and another runs once per time step. The
// gates between those runs are host ops, so the state passes through the simulated hardware.

#include <algorithm>
#include <array>

#include "sim/import/onnx/translation.hpp"

namespace tilebench {
namespace {

enum RecurrentInput : std::size_t {
  x_input,
  w_input,
  r_input,
  bias_input,
  lengths_input,
  h_input,
  c_input,
  peephole_input
};

struct RecurrentState {
  Ref h;
  Ref c;
};

class RecurrentNode {
 public:
  explicit RecurrentNode(Translation& translation)
      : t_(translation),
        gate_count_(t_.node.op == "LSTM"  ? 4
                    : t_.node.op == "GRU" ? 3
                                          : 1),
        direction_(t_.node.get_string("direction", "forward")),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        batch_first_(t_.node.get_integer("layout", 0) != 0),
        x_(to_sequence_first(t_.get_input(x_input))) {
    const Shape r = t_.get_input(r_input).shape;
    if (x_.shape.size() != 3 || r.size() != 3) throw InputError("X and R need three dimensions");
    if (direction_ != "forward" && direction_ != "reverse" && directions_ == 1)
      throw InputError(std::format("the direction cannot be '{}'", direction_));
    batch_ = x_.shape[1];
    hidden_ = r[2];
    if (x_.shape[0] < 1 || x_.shape[0] > max_lstm_sequence)
      throw Unsupported(std::format("its sequence must have 1 to {} steps", max_lstm_sequence));
    read_activations();
  }

  Refs translate() {
    Refs sequences;
    Refs last_h;
    Refs last_c;
    for (Index direction = 0; direction < directions_; ++direction) {
      Refs outputs;
      const RecurrentState last = run(direction, outputs);
      sequences.push_back(stack_values(outputs, 0));
      last_h.push_back(last.h);
      last_c.push_back(last.c);
    }
    Ref y = stack_values(sequences, 1);
    if (batch_first_) y = t_.add_host_node(TransposeOp{{2, 0, 1, 3}}, {y});
    return {y, stack_values(last_h, batch_first_ ? 1 : 0), stack_values(last_c, batch_first_ ? 1 : 0)};
  }

 private:
  Ref to_sequence_first(const Ref& value) {
    return batch_first_ ? t_.add_host_node(TransposeOp{{1, 0, 2}}, {value}) : value;
  }

  void read_activations() {
    std::vector<std::string> names = t_.node.get_attribute("activations").texts;
    std::vector<std::string> default_names{"Tanh"};
    if (t_.node.op == "GRU") default_names = {"Sigmoid", "Tanh"};
    if (t_.node.op == "LSTM") default_names = {"Sigmoid", "Tanh", "Tanh"};
    activations_per_direction_ = default_names.size();
    if (names.empty()) names = default_names;
    std::span<const double> alphas = t_.node.get_attribute("activation_alpha").reals;
    std::span<const double> betas = t_.node.get_attribute("activation_beta").reals;
    const auto take = [](std::optional<double>& parameter, std::span<const double>& values) {
      if (!parameter || values.empty()) return;
      parameter = values[0];
      values = values.subspan(1);
    };
    for (const std::string& name : names) {
      if (find_elementwise_function(to_kebab_case(name)) == nullptr)
        throw Unsupported(std::format("its activation {} is not known", name));
      ElementwiseOp& activation = activations_.emplace_back(make_elementwise_op(to_kebab_case(name)));
      take(activation.alpha, alphas);
      take(activation.beta, betas);
    }
  }

  Ref slice_part(const Ref& value, Index axis, Index index, Index size) {
    return t_.add_host_node(SliceOp{{{axis, index * size, (index + 1) * size}}}, {value});
  }

  /// One direction's share of an input whose first dimension is the direction.
  Ref select_direction(const Ref& value, Index direction, const Shape& shape) {
    Shape whole = shape;
    whole.insert(whole.begin(), directions_);
    if (value.shape != whole)
      throw InputError(std::format("an input of {} has the shape {}; expected {}", t_.node.op,
                                   format_shape(value.shape), format_shape(whole)));
    return t_.reshape(slice_part(value, 0, direction, 1), shape);
  }

  /// Joined along a new axis.
  Ref stack_values(Refs parts, Index axis) {
    for (Ref& value : parts) {
      Shape shape = value.shape;
      shape.insert(shape.begin() + axis, 1);
      value = t_.reshape(value, shape);
    }
    return t_.add_host_node(ConcatOp{axis}, parts);
  }

  Ref get_initial_state(RecurrentInput input, Index direction) {
    const Shape shape{batch_, hidden_};
    return t_.has(input) ? select_direction(to_sequence_first(t_.get_input(input)), direction, shape)
                         : t_.add_filled({x_.type, shape}, 0);
  }

  Ref add_gate_product(const std::string& name, const Ref& x, const Ref& w, const std::optional<Ref>& bias,
                       bool is_activation) {
    const bool follows_layer = is_activation || t_.is_computed(t_.get_input(x_input));
    return t_.add_product(FlatteningFcLayer{.x = x.shape, .w = w.shape, .axis = -1}, x, w, bias, name, follows_layer);
  }

  RecurrentState run(Index direction, Refs& outputs) {
    const bool backwards = direction == 1 || direction_ == "reverse";
    const std::string name = direction == 1 ? ".reverse" : "";
    const Index gates = gate_count_ * hidden_;
    const bool is_gru = t_.node.op == "GRU";
    std::optional<Ref> bias;
    std::optional<Ref> recurrent_bias;
    if (t_.has(bias_input)) {
      const Ref biases = select_direction(t_.get_input(bias_input), direction, {2 * gates});
      bias = slice_part(biases, 0, 0, gates);
      recurrent_bias = slice_part(biases, 0, 1, gates);
      // Only a GRU's reset gate separates the two.
      if (!is_gru) bias = t_.apply("add", {*bias, *std::exchange(recurrent_bias, std::nullopt)});
    }
    const Ref w = select_direction(t_.get_input(w_input), direction, {gates, x_.shape[2]});
    const Ref r = select_direction(t_.get_input(r_input), direction, {gates, hidden_});
    const Ref projected = add_gate_product(name + ".input", x_, w, bias, false);
    RecurrentState state{get_initial_state(h_input, direction), get_initial_state(c_input, direction)};
    for (Index count = 0; count < x_.shape[0]; ++count) {
      const Index time = backwards ? x_.shape[0] - 1 - count : count;
      const Ref from_input = t_.reshape(slice_part(projected, 0, time, 1), {batch_, gates});
      RecurrentState next = state;
      if (is_gru) {
        next.h = add_gru_cell(name, from_input, state.h, r, recurrent_bias, direction);
      } else {
        const Ref sums = t_.apply("add", {from_input, add_gate_product(name + ".recurrent", state.h, r, {}, true)});
        next = gate_count_ == 1 ? RecurrentState{activate_gate(direction, 0, sums), state.c}
                                : add_lstm_cell(sums, state.c, direction);
      }
      outputs.push_back(mask_by_length(time, next.h, t_.add_scalar(0, x_.type)));
      state = {mask_by_length(time, next.h, state.h), mask_by_length(time, next.c, state.c)};
    }
    if (backwards) std::ranges::reverse(outputs);
    return state;
  }

  Ref mask_by_length(Index time, const Ref& value, const Ref& default_value) {
    if (!t_.has(lengths_input)) return value;
    const Ref lengths = t_.reshape(t_.get_input(lengths_input), {batch_, 1});
    return t_.apply("where",
                    {t_.apply("greater", {lengths, t_.add_scalar(static_cast<double>(time))}), value, default_value});
  }

  Ref activate(Index direction, std::size_t index, const Ref& value) {
    return t_.add_host_node(activations_[(activations_per_direction_ * direction + index) % activations_.size()],
                            {value});
  }

  /// Applies the attribute "clip", and then the activation.
  Ref activate_gate(Index direction, std::size_t index, Ref sum) {
    if (const double limit = t_.node.get_double("clip", 0); limit > 0)
      sum = t_.apply("clip", {sum, t_.add_scalar(-limit), t_.add_scalar(limit)});
    return activate(direction, index, sum);
  }

  /// The gate order is update, reset, candidate. Returns the next hidden state.
  Ref add_gru_cell(const std::string& name, const Ref& from_input, const Ref& h, const Ref& r,
                   const std::optional<Ref>& bias, Index direction) {
    const auto multiply_gates = [&](const std::string& suffix, const Ref& state, Index first_gate, Index end_gate) {
      const SliceOp rows{{{0, first_gate * hidden_, end_gate * hidden_}}};
      const auto bias_rows = bias.transform([&](const Ref& all) { return t_.add_host_node(rows, {all}); });
      return add_gate_product(name + suffix, state, t_.add_host_node(rows, {r}), bias_rows, true);
    };
    const auto add_gate = [&](Index index, const Ref& from_state) {
      return activate_gate(direction, index / 2,
                           t_.apply("add", {slice_part(from_input, 1, index, hidden_), from_state}));
    };
    const bool resets_product = t_.node.get_integer("linear_before_reset", 0) != 0;
    const Ref recurrent = multiply_gates(".recurrent", h, 0, resets_product ? 3 : 2);
    const Ref update = add_gate(0, slice_part(recurrent, 1, 0, hidden_));
    const Ref reset = add_gate(1, slice_part(recurrent, 1, 1, hidden_));
    const Ref candidate = add_gate(2, resets_product ? t_.apply("mul", {reset, slice_part(recurrent, 1, 2, hidden_)})
                                                     : multiply_gates(".candidate", t_.apply("mul", {reset, h}), 2, 3));
    return t_.apply("add", {candidate, t_.apply("mul", {update, t_.apply("sub", {h, candidate})})});
  }

  /// The gate order is input, output, forget, cell.
  RecurrentState add_lstm_cell(const Ref& gates, const Ref& c, Index direction) {
    const auto gate = [&](Index index, const Ref& seen) {
      Ref sum = slice_part(gates, 1, index, hidden_);
      if (index < 3 && t_.has(peephole_input)) {
        const Ref peephole =
            slice_part(select_direction(t_.get_input(peephole_input), direction, {3 * hidden_}), 0, index, hidden_);
        sum = t_.apply("add", {sum, t_.apply("mul", {seen, peephole})});
      }
      return activate_gate(direction, index < 3 ? 0 : 1, sum);
    };
    const Ref input = gate(0, c);
    const bool is_coupled = t_.node.get_integer("input_forget", 0) != 0;
    const Ref forget = is_coupled ? t_.apply("sub", {t_.add_scalar(1, x_.type), input}) : gate(2, c);
    const Ref next = t_.apply("add", {t_.apply("mul", {forget, c}), t_.apply("mul", {input, gate(3, c)})});
    return {t_.apply("mul", {gate(1, next), activate(direction, 2, next)}), next};
  }

  Translation& t_;
  Index gate_count_;
  std::size_t activations_per_direction_ = 0;
  std::string direction_;
  Index directions_;
  bool batch_first_;
  Ref x_;
  Index batch_ = 0;
  Index hidden_ = 0;
  std::vector<ElementwiseOp> activations_;
};

}  // namespace

Refs translate_recurrent(Translation& translation) { return RecurrentNode(translation).translate(); }

}  // namespace tilebench
