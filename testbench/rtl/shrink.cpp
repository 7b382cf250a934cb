#include "testbench/rtl/shrink.hpp"

#include <algorithm>

namespace tilebench::engine {
namespace {

/// Adds a copy of `from` with one field changed, if that is a change.
template <class Whole, class Field>
void propose(std::vector<Whole>& candidates, const Whole& from, Field Whole::* field, Field value) {
  if (from.*field != value) candidates.emplace_back(from).*field = value;
}

/// Crops each dimension from either end, largest reductions first.
void propose_crops(std::vector<JobSpec>& candidates, const JobSpec& job) {
  using Dimension = std::pair<int JobSpec::*, int JobSpec::*>;
  for (const auto& [size, from] : {Dimension{&JobSpec::k, &JobSpec::from_k}, Dimension{&JobSpec::m, &JobSpec::from_m},
                                   Dimension{&JobSpec::n, &JobSpec::from_n}}) {
    for (int cut = job.*size - 1; cut > 0; cut /= 2) {
      propose(candidates, job, size, job.*size - cut);
      JobSpec tail = candidates.back();
      tail.*from += cut;
      candidates.push_back(tail);
    }
    propose(candidates, job, from, 0);
  }
}

std::vector<JobSpec> list_simpler_jobs(const JobSpec& job) {
  std::vector<JobSpec> candidates;
  propose_crops(candidates, job);
  for (const auto flag :
       {&JobSpec::transpose_a, &JobSpec::transpose_b, &JobSpec::wide_c, &JobSpec::wide_d, &JobSpec::fp16})
    propose(candidates, job, flag, false);
  for (const auto number : {&JobSpec::skew, &JobSpec::pad, &JobSpec::seed}) propose(candidates, job, number, 0);
  propose(candidates, job, &JobSpec::addend, Addend::none);
  propose(candidates, job, &JobSpec::values, ValueDistribution::plain);
  return candidates;
}

std::vector<Case> list_simpler_cases(const Case& test) {
  std::vector<Case> candidates;
  for (Index i = 0; test.jobs.size() > 1 && i < std::ssize(test.jobs); ++i) {
    std::vector<JobSpec>& jobs = candidates.emplace_back(test).jobs;
    jobs.erase(jobs.begin() + i);
  }
  for (const auto number : {&Case::reset_at, &Case::stall, &Case::pause}) propose(candidates, test, number, 0);
  propose(candidates, test, &Case::burst, 1);
  propose(candidates, test, &Case::pokes, false);
  for (std::size_t i = 0; i < test.jobs.size(); ++i)
    for (const JobSpec& job : list_simpler_jobs(test.jobs[i])) candidates.emplace_back(test).jobs[i] = job;
  return candidates;
}

}  // namespace

Case shrink(Case test, const std::function<bool(const Case&)>& fails) {
  while (true) {
    const std::vector<Case> candidates = list_simpler_cases(test);
    const auto simpler = std::ranges::find_if(candidates, fails);
    if (simpler == candidates.end()) return test;
    test = *simpler;
  }
}

}  // namespace tilebench::engine
