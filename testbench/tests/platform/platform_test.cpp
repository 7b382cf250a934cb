#include "models/platform/platform.hpp"
#include "kernels/ops/dense.hpp"

#include "kernels/compiler/compile.hpp"
#include "kernels/ipu/builder.hpp"
#include "models/ipu/card.hpp"
#include "models/pulp/machine.hpp"
#include "models/pulp/soc.hpp"
#include "sim/api/registry.hpp"
#include "sim/hardware/hardware_file.hpp"
#include "support/test.hpp"
#include "testbench/check/check.hpp"

namespace tilebench::test {
namespace {

using sc_core::SC_NS;
using sc_core::sc_time;

/// An initiator whose method process runs `script`.
struct Initiator : sc_core::sc_module {
  struct Response {
    tlm::tlm_response_status status;
    std::uint32_t word;
    sc_time delay;
  };

  SC_HAS_PROCESS(Initiator);
  tlm_utils::simple_initiator_socket<Initiator> socket{"socket"};
  std::function<void()> script;

  template <class TargetSocket>
  Initiator(const sc_core::sc_module_name& name, TargetSocket& target) : sc_module(name) {
    socket.bind(target);
    SC_METHOD(run_script);
  }

  void run_script() { script(); }

  Response transfer(tlm::tlm_command command, std::uint64_t address, std::uint32_t word = 0) {
    tlm::tlm_generic_payload payload;
    prepare(payload, command, address, std::as_writable_bytes(std::span(&word, 1)));
    sc_time delay;
    socket->b_transport(payload, delay);
    CHECK(payload.get_address() == address);
    return {payload.get_response_status(), word, delay};
  }

  std::optional<std::uint32_t> read_debug(std::uint64_t address) {
    std::uint32_t word = 0;
    tlm::tlm_generic_payload payload;
    prepare(payload, tlm::TLM_READ_COMMAND, address, std::as_writable_bytes(std::span(&word, 1)));
    return socket->transport_dbg(payload) == sizeof word ? std::optional(word) : std::nullopt;
  }
};

/// Records the time at which `event` is notified.
struct EventProbe : sc_core::sc_module {
  SC_HAS_PROCESS(EventProbe);
  double nanoseconds = -1;

  EventProbe(const sc_core::sc_module_name& name, const sc_core::sc_event& event) : sc_module(name) {
    SC_METHOD(record_time);
    sensitive << event;
    dont_initialize();
  }

  void record_time() { nanoseconds = sc_core::sc_time_stamp().to_seconds() * 1e9; }
};

/// Each core increments the word at counter_address, counts down from 1,000, and exits.
pulp::Image make_countdown_image() {
  constexpr std::array<std::uint32_t, 9> code{
      0x1C001337,  // lui  t1, 0x1c001
      0x00032503,  // lw   a0, 0(t1)
      0x00150513,  // addi a0, a0, 1
      0x00A32023,  // sw   a0, 0(t1)
      0x3E800513,  // li   a0, 1000
      0xFFF50513,  // addi a0, a0, -1
      0xFE051EE3,  // bnez a0, -4
      0x1A1042B7,  // lui  t0, 0x1a104
      0x0002A023,  // sw   zero, 0(t0)
  };
  pulp::Image image;
  image.entry = PULP_L2_BASE;
  pulp::Segment& segment = image.segments.emplace_back();
  segment.address = PULP_L2_BASE;
  segment.size = sizeof code;
  segment.contents.assign(reinterpret_cast<const char*>(code.data()), sizeof code);
  return image;
}

constexpr std::uint32_t counter_address = PULP_L2_BASE + 0x1000;

/// Doubles the float at address 0 of tile 1, after a host transfer.
ipu::Program make_doubling_program(const ipu::Config& config) {
  ipu::ProgramBuilder builder(config, ipu::Purpose::simulate);
  const ipu::Address value = builder.allocate(1, 4).address;
  builder.add_host_transfer({});
  builder.begin_compute({"fwd", "compute"});
  builder.run(1, ipu::AddScaled{DType::fp32, 1, value, value, value});
  return builder.finish();
}

}  // namespace

TEST_CASE("an IPU and two clusters run concurrently in one platform, each at its own clock") {
  const std::array hardware{load_hardware("ipu-bow", {{"tiles", "4"}}),
                            load_hardware("pulp-open", {{"cores", "1"}, {"clock_mhz", "400"}}),
                            load_hardware("pulp-open", {{"cores", "1"}, {"clock_mhz", "100"}})};
  const auto platform = get_builtin_registry().build_platform(hardware);
  ipu::Chip& chip = platform->get_chip<ipu::Card>(0).chip;
  const ipu::Program program = make_doubling_program(ipu::read_config(hardware[0]));
  chip.load(program);
  const auto& chip_probe = platform->add_module<EventProbe>("chip_probe", chip.done_event());
  std::vector<const EventProbe*> cluster_probes;
  for (const int index : {1, 2}) {
    pulp::Machine(*platform, index).load(make_countdown_image());
    const pulp::Cluster& cluster = platform->get_chip<pulp::Soc>(index).cluster;
    cluster_probes.push_back(&platform->add_module<EventProbe>(std::format("probe{}", index), cluster.done_event()));
  }
  auto& host = platform->add_module<Initiator>("host", platform->get_router().target_socket);
  host.script = [&] {
    host.transfer(tlm::TLM_WRITE_COMMAND, ipu::Chip::tile_stride, std::bit_cast<std::uint32_t>(21.0F));
    chip.start();
    for (const int index : {1, 2}) {
      host.transfer(tlm::TLM_WRITE_COMMAND, Platform::get_chip_base(index) + counter_address, 10 * index);
      platform->get_chip<pulp::Soc>(index).cluster.start(PULP_L2_BASE);
    }
  };
  platform->run();

  CHECK(host.read_debug(ipu::Chip::tile_stride) == std::bit_cast<std::uint32_t>(42.0F));
  CHECK(host.read_debug(Platform::get_chip_base(1) + counter_address) == 11);
  CHECK(host.read_debug(Platform::get_chip_base(2) + counter_address) == 21);
  const Cycles cluster_cycles = platform->get_chip<pulp::Soc>(1).cluster.result().cycles;
  CHECK(platform->get_chip<pulp::Soc>(2).cluster.result().cycles == cluster_cycles);
  CHECK(chip_probe.nanoseconds == Approx(chip.result().cycles / 1.85).margin(0.001));
  CHECK(cluster_probes[0]->nanoseconds == Approx(cluster_cycles * 2.5));
  CHECK(cluster_probes[1]->nanoseconds == Approx(cluster_cycles * 10));
  CHECK_THROWS_AS(platform->get_chip<pulp::Soc>(0), std::invalid_argument);
}

TEST_CASE("compiled workloads run one after another on the chips of one platform") {
  const std::array hardware{load_hardware("pulp-open"), load_hardware("ipu-gc200", {{"tiles", "8"}})};
  const auto platform = get_builtin_registry().build_platform(hardware);
  const Workload workload = lower(MatmulLayer{{9, 17, 5}});
  for (const int index : {1, 0, 1, 0}) {
    const auto plan =
        require_feasible(compile_workload(get_builtin_registry(), {hardware[index], workload, Strategy("auto"), {}}));
    const auto executable = plan->build_executable({});
    const auto execute = [&](Tensors& tensors) { executable->run(*platform, index, tensors, {}); };
    CHECK_FALSE(check_exact(workload, {}, execute).mismatch);
  }
}

TEST_CASE("the sockets of the memories serve, time and reject transactions") {
  const std::array hardware{load_hardware("ipu-gc200", {{"tiles", "4"}, {"clock_mhz", "1000"}}),
                            load_hardware("pulp-open", {{"clock_mhz", "500"}, {"l2.latency_cycles", "7"}})};
  const auto platform = get_builtin_registry().build_platform(hardware);
  const ipu::Program program = make_doubling_program(ipu::read_config(hardware[0]));
  platform->get_chip<ipu::Card>(0).chip.load(program);
  const pulp::ClusterConfig cluster = pulp::read_config(hardware[1]);
  const std::uint64_t base = Platform::get_chip_base(1);
  const auto [address, size, nanoseconds] =
      GENERATE_COPY(table<std::uint64_t, Index, double>({{ipu::Chip::tile_stride, 8, 1},
                                                         {base + PULP_L1_BASE, cluster.l1.size_bytes, 2},
                                                         {base + PULP_L2_BASE, cluster.l2.size_bytes, 14}}));

  auto& host = platform->add_module<Initiator>("host", platform->get_router().target_socket);
  bool has_run = false;
  host.script = [&] {
    const std::uint64_t last_word = address + size - 4;
    CHECK(host.transfer(tlm::TLM_WRITE_COMMAND, last_word, 0xC0FFEE).status == tlm::TLM_OK_RESPONSE);
    const auto response = host.transfer(tlm::TLM_READ_COMMAND, last_word);
    CHECK(response.word == 0xC0FFEE);
    CHECK(response.delay == sc_time(nanoseconds, SC_NS));
    CHECK(host.read_debug(last_word) == 0xC0FFEE);
    for (const std::uint64_t invalid : {last_word + 1, last_word + 4, Platform::get_chip_base(2)}) {
      CHECK(host.transfer(tlm::TLM_READ_COMMAND, invalid).status == tlm::TLM_ADDRESS_ERROR_RESPONSE);
      CHECK_FALSE(host.read_debug(invalid));
    }
    has_run = true;
  };
  platform->run();
  CHECK(has_run);
}

TEST_CASE("a mailbox receives writes and rejects reads, and a router rejects overlapping ranges") {
  Platform platform;
  auto& mailbox = platform.add_module<Mailbox>("mailbox");
  platform.get_router().map_range(0x100, 4, mailbox.socket);
  CHECK_THROWS_WITH(platform.get_router().map_range(0xFF, 2, mailbox.socket), ContainsSubstring("overlaps"));
  std::vector<std::byte> received;
  mailbox.on_write = [&](std::span<const std::byte> bytes) { received.assign_range(bytes); };
  auto& host = platform.add_module<Initiator>("host", platform.get_router().target_socket);
  host.script = [&] {
    CHECK(host.transfer(tlm::TLM_READ_COMMAND, 0x100).status == tlm::TLM_COMMAND_ERROR_RESPONSE);
    host.transfer(tlm::TLM_WRITE_COMMAND, 0x100, 7);
  };
  platform.run();
  CHECK(received == std::vector{std::byte{7}, std::byte{}, std::byte{}, std::byte{}});
}

TEST_CASE("an IPU stalls for the delay of its host socket, and faults if that is unbound") {
  ipu::Config config;
  config.clock_mhz = 1000;
  const ipu::Program program = make_doubling_program(config);
  const auto count_cycles = [&](std::optional<double> host_nanoseconds) {
    Platform platform;
    auto& chip = platform.add_module<ipu::Chip>("ipu", config);
    if (host_nanoseconds)
      chip.host_socket.bind(platform.add_module<Memory>("host", 4, sc_time(*host_nanoseconds, SC_NS)).socket);
    chip.load(program);
    chip.start();
    platform.run();
    return chip.result().cycles;
  };
  CHECK(count_cycles(500) == count_cycles(0) + 500);
  CHECK_THROWS_WITH(count_cycles(std::nullopt), ContainsSubstring("host transfer 0 failed"));
}

TEST_CASE("a cluster keeps its frequency and latencies at a time resolution of 1 ns") {
  pulp::ClusterConfig config;
  config.cores = 1;
  config.l2.latency_cycles = 11;
  pulp::Machine reference(config);
  reference.load(make_countdown_image());
  const Cycles expected_cycles = reference.run().cycles;

  const SimulationContext context;
  const SimulationContext::Scope scope(context);
  sc_core::sc_set_time_resolution(1, SC_NS);
  Router router("router");
  pulp::Soc soc("soc", router, 0, config);
  EventProbe probe("probe", soc.cluster.done_event());
  std::ranges::copy(std::as_bytes(std::span(make_countdown_image().segments[0].contents)), soc.l2.get_bytes().begin());
  soc.cluster.start(PULP_L2_BASE);
  context.run();
  CHECK(soc.cluster.result().cycles == expected_cycles);
  CHECK(probe.nanoseconds == Approx(expected_cycles * 2.5).margin(1));
}

TEST_CASE("a global quantum shorter than the clock period synchronizes the cluster in every cycle") {
  Platform platform;
  auto& soc = platform.add_chip<pulp::Soc>(pulp::ClusterConfig{.cores = 1});
  pulp::Machine(platform, 0).load(make_countdown_image());
  // The host writes the counter after 1 ns. A cluster that runs ahead of the kernel has read it by then.
  auto& host = platform.add_module<Initiator>("host", platform.get_router().target_socket);
  host.script = [&] {
    if (sc_core::sc_time_stamp() == sc_core::SC_ZERO_TIME) return sc_core::next_trigger(1, SC_NS);
    host.transfer(tlm::TLM_WRITE_COMMAND, counter_address, 100);
  };
  tlm::tlm_global_quantum::instance().set(sc_time(1, SC_NS));
  soc.cluster.start(PULP_L2_BASE);
  platform.run();
  tlm::tlm_global_quantum::instance().set(sc_core::SC_ZERO_TIME);
  CHECK(host.read_debug(counter_address) == 101);
}

TEST_CASE("machines can be destroyed in any order") {
  const bool destroys_first = GENERATE(true, false);
  std::array<std::optional<pulp::Machine>, 2> machines;
  for (auto& machine : machines) machine.emplace(pulp::ClusterConfig{.cores = 1}).load(make_countdown_image());
  machines[destroys_first ? 0 : 1].reset();
  const Cycles cycles = machines[destroys_first ? 1 : 0]->run().cycles;
  machines[destroys_first ? 1 : 0].reset();
  pulp::Machine next({.cores = 1});
  next.load(make_countdown_image());
  CHECK(next.run().cycles == cycles);
}

}  // namespace tilebench::test
