// A platform of your own around tilebench's PULP cluster: a memory that keeps its own time, and a host that fills L1,
// starts the cores and reads their answers.
#include <array>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "models/pulp/cluster.hpp"

namespace {

namespace pulp = tilebench::pulp;
using sc_core::sc_time;

constexpr int cores = 4;

// Each core squares its own word of L1. pulp::read_elf gives the segments of a compiled program.
constexpr std::array<std::uint32_t, 9> program{
    0xF1402573,  // csrr a0, mhartid
    0x00251513,  // slli a0, a0, 2
    0x100002B7,  // lui  t0, 0x10000
    0x00A282B3,  // add  t0, t0, a0
    0x0002A583,  // lw   a1, 0(t0)
    0x02B585B3,  // mul  a1, a1, a1
    0x00B2A023,  // sw   a1, 0(t0)
    0x1A1042B7,  // lui  t0, 0x1a104
    0x0002A023,  // sw   zero, 0(t0): this core ends
};

class Flash : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket<Flash> socket{"socket"};

  explicit Flash(const sc_core::sc_module_name& name) : sc_module(name), words_(program.begin(), program.end()) {
    words_.resize(1024);
    socket.register_b_transport(this, &Flash::transport);
    socket.register_transport_dbg(this, &Flash::transport_debug);
  }

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_time& delay) {
    transport_debug(payload);
    wait(delay + sc_time(100, sc_core::SC_NS));
    delay = sc_core::SC_ZERO_TIME;
  }

  unsigned transport_debug(tlm::tlm_generic_payload& payload) {
    return pulp::serve_from_memory(payload, PULP_L2_BASE, std::as_writable_bytes(std::span(words_)));
  }

  std::vector<std::uint32_t> words_;
};

class Host : public sc_core::sc_module {
 public:
  tlm_utils::simple_initiator_socket<Host> socket{"socket"};
  std::array<std::uint32_t, cores> values{3, 4, 5, 6};

  SC_HAS_PROCESS(Host);
  Host(const sc_core::sc_module_name& name, pulp::Cluster& cluster) : sc_module(name), cluster_(cluster) {
    SC_THREAD(run);
  }

 private:
  void run() {
    transfer_values(tlm::TLM_WRITE_COMMAND);
    cluster_.start(PULP_L2_BASE);
    wait(cluster_.done_event());
    transfer_values(tlm::TLM_READ_COMMAND);
  }

  void transfer_values(tlm::tlm_command command) {
    tlm::tlm_generic_payload payload;
    pulp::prepare(payload, command, PULP_L1_BASE, std::as_writable_bytes(std::span(values)));
    sc_time delay;
    socket->b_transport(payload, delay);
    wait(delay);
  }

  pulp::Cluster& cluster_;
};

}  // namespace

int sc_main(int /*argc*/, char** /*argv*/) {
  pulp::ClusterConfig config;
  config.cores = cores;
  config.icache.present = true;
  pulp::Cluster cluster("cluster", config);
  Flash flash("flash");
  Host host("host", cluster);
  cluster.soc_socket.bind(flash.socket);
  host.socket.bind(cluster.l1_socket);
  sc_core::sc_start();

  std::cout << "squares:";
  for (const std::uint32_t value : host.values) std::cout << ' ' << value;
  std::cout << "\n" << cluster.result().cycles << " cycles; the host is done at " << sc_core::sc_time_stamp() << "\n";
  return host.values == std::array<std::uint32_t, cores>{9, 16, 25, 36} ? EXIT_SUCCESS : EXIT_FAILURE;
}
