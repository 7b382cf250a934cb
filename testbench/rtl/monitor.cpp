#include "testbench/rtl/monitor.hpp"

#include <bit>
#include <span>

namespace tilebench::engine {
namespace {

bool may_read(const EngineJob& job, std::uint32_t word) {
  const auto spans = [&](const JobPlacement& matrix) {
    return word >= (matrix.matrix.address & ~3U) && word < matrix.end();
  };
  return !job.is_empty() && (spans(get_a(job)) || spans(get_b(job)) || spans(get_c(job)) ||
                             (job.has(ENGINE_ACCUMULATE) && spans(get_d(job))));
}

bool may_write(const EngineJob& job, std::uint32_t byte) {
  return !job.is_empty() && byte >= job.c.address && byte < get_c(job).end() &&
         (byte - job.c.address) % job.c.stride < job.n * job.get_c_bytes();
}

}  // namespace

PortRequest::PortRequest(const pulp::AcceleratorPorts& ports, int lane) : valid((ports.requests >> lane & 1) != 0) {
  if (!valid) return;
  address = ports.address[lane] & ~3U;
  write = (ports.writes >> lane & 1) != 0;
  if (!write) return;
  for (int byte = 0; byte < 4; ++byte) byte_mask |= (ports.byte_enables[lane] >> byte & 1U) * 0xFF << 8 * byte;
  data = ports.write_data[lane] & byte_mask;
}

std::string PortRequest::format_request() const {
  if (!valid) return "asks for nothing";
  if (!write) return std::format("reads {:#x}", address);
  return std::format("writes {:#010x} to {:#x} under the mask {:#010x}", data, address, byte_mask);
}

void Monitor::check_access(Cycles cycle, const PortRequest& request) {
  const auto jobs = std::span(test_vector_.jobs).subspan(finished_, get_pending_count());
  if (jobs.empty())
    throw Violation("protocol", cycle, std::format("it {} with no job pending", request.format_request()));
  if (std::ranges::none_of(jobs, [&](const EngineJob& job) { return may_read(job, request.address); }))
    throw Violation("out-of-bounds", cycle, std::format("it {}, outside the job's matrices", request.format_request()));
  for (std::uint32_t byte = 0; byte < 4; ++byte) {
    if ((request.byte_mask >> 8 * byte & 1) == 0) continue;
    if (std::ranges::none_of(jobs, [&](const EngineJob& job) { return may_write(job, request.address + byte); }))
      throw Violation("out-of-bounds", cycle, std::format("it {}, outside c", request.format_request()));
    written_in_[request.address + byte - BenchMemory::base] = cycle;
  }
}

void Monitor::check_held(Cycles cycle, const pulp::AcceleratorPorts& before, const pulp::AcceleratorPorts& after) {
  for (std::uint32_t rest = before.requests & ~before.grants; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    if (const PortRequest refused(before, lane), next(after, lane); refused != next)
      throw Violation(
          "protocol", cycle,
          std::format("lane {} {} and is refused, but then {}", lane, refused.format_request(), next.format_request()));
  }
}

void Monitor::check_counts(Cycles cycle, std::uint32_t pending_register, std::uint32_t finished_register,
                           bool done) const {
  const auto check = [&](const char* name, Index read, Index expected, Index early) {
    if (read != expected && (!done || read != early))
      throw Violation("protocol", cycle, std::format("the register {} reads {}, not {}", name, read, expected));
  };
  check("PENDING", pending_register, get_pending_count(), get_pending_count() - 1);
  check("FINISHED", finished_register, finished_, finished_ + 1);
}

void Monitor::record_job_done(Cycles cycle, const BenchMemory& memory) {
  if (get_pending_count() == 0) throw Violation("protocol", cycle, "it raises done_o with no job pending");
  const JobPlacement c = get_c(test_vector_.jobs[finished_]);
  const std::vector<std::uint32_t>& expected = test_vector_.expected[finished_++].c;
  for (std::uint32_t at = 0; at < expected.size(); ++at) {
    const std::uint32_t address = c.get_address(at / c.columns, at % c.columns), found = memory.get(address, c.size);
    if (found == expected[at]) continue;
    const Cycles written = written_in_[address - BenchMemory::base];
    const std::string element = std::format("c[{},{}] of job {}", at / c.columns, at % c.columns, finished_);
    if (written < 0) throw Violation("wrong-value", cycle, std::format("it raises done_o without writing {}", element));
    throw Violation("wrong-value", written,
                    std::format("it writes {:#x} to {}, where the reference has {:#x}", found, element, expected[at]));
  }
}

}  // namespace tilebench::engine
