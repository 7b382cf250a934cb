// The worked examples follow the behaviour of poputil in Graphcore's PopLibs 3.
#include "kernels/tensor/tile_mapping.hpp"
#include "models/base/random.hpp"
#include "support/test.hpp"

namespace tilebench::test {
namespace {

std::vector<Index> get_sizes(const std::vector<Regions>& parts) {
  std::vector<Index> sizes;
  sizes.reserve(parts.size());
  for (const Regions& part : parts) sizes.push_back(count_region_elements(part));
  return sizes;
}

std::vector<Index> get_elements(const Regions& regions) {
  std::vector<Index> elements;
  for (const Interval region : regions)
    for (Index element = region.begin; element < region.end; ++element) elements.push_back(element);
  return elements;
}

}  // namespace

TEST_CASE("regions merge and flatten") {
  CHECK(merge_regions(Regions{{5, 8}, {0, 2}, {3, 3}, {2, 4}}) == Regions{{0, 4}, {5, 8}});
  const RegionSequence nested{{{4, 6}, {2, 4}}, {{0, 2}}};
  CHECK(merge_regions(nested) == RegionSequence{{{2, 6}}, {{0, 2}}});
  CHECK(flatten_regions(nested) == Regions{{4, 6}, {2, 4}, {0, 2}});
  CHECK(count_region_elements(nested) == 6);
  CHECK_THROWS_WITH(merge_regions(Regions{{0, 4}, {3, 5}}), ContainsSubstring("overlap at element 3"));
  CHECK_THROWS_AS(count_region_elements(Regions{{4, 3}}), InputError);
}

TEST_CASE("regions split as one stream") {
  CHECK(split_regions(Regions{{0, 10}, {15, 20}, {33, 60}}, {.grain = 4, .max_parts = 8, .min_elements = 6}) ==
        RegionSequence{{{0, 8}}, {{8, 10}, {15, 20}, {33, 38}}, {{38, 50}}, {{50, 60}}});
  CHECK(get_sizes(split_between_workers(Regions{{0, 10}}, 6)) == std::vector<Index>{2, 2, 2, 2, 2});
  CHECK(get_sizes(split_between_workers(Regions{{0, 7}}, 6)) == std::vector<Index>{1, 2, 2, 2});
  const Regions twenty{{0, 20}};
  CHECK(get_sizes(split_regions(twenty, {.grain = 4, .max_parts = 2, .max_elements = 8})) ==
        std::vector<Index>{4, 8, 8});
  CHECK(split_regions(twenty, {.grain = 4, .max_per_region = 10}) == RegionSequence{{{0, 8}, {8, 16}, {16, 20}}});
  CHECK(split_regions(twenty, {.min_elements = 20, .max_elements = 4}) == RegionSequence{twenty});
  CHECK(split_regions(Regions{{0, 2}, {3, 3}, {4, 6}}, {}) == RegionSequence{{{0, 2}, {3, 3}, {4, 6}}});
  CHECK(split_regions(Regions{{3, 3}}, {}).empty());
  CHECK(split_regions(RegionSequence{{{0, 4}, {10, 14}}, {{20, 24}}}, {.grain = 2, .max_parts = 2}) ==
        std::vector<RegionSequence>{{{{0, 4}, {10, 12}}}, {{{12, 14}}, {{20, 24}}}});
  for (const SplitLimits& limits :
       {SplitLimits{.grain = 0}, SplitLimits{.max_parts = 0}, SplitLimits{.grain = 4, .max_elements = 3},
        SplitLimits{.grain = 4, .max_per_region = 3}})
    CHECK_THROWS_AS(split_regions(twenty, limits), InputError);
}

TEST_CASE("a split keeps every element, in order and in whole grains") {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    Regions regions(random.next_below(6));
    for (Interval& region : regions) {
      region.begin = random.next_below(100);
      region.end = region.begin + random.next_below(30);
    }
    const SplitLimits limits{.grain = 1 + random.next_below(5),
                             .max_parts = 1 + random.next_below(9),
                             .min_elements = random.next_below(12)};
    const RegionSequence parts = split_regions(regions, limits);
    REQUIRE(get_elements(flatten_regions(parts)) == get_elements(regions));
    REQUIRE(std::ssize(parts) <= limits.max_parts);
    for (Index part = 0; part + 1 < std::ssize(parts); ++part)
      REQUIRE(count_region_elements(parts[part]) % limits.grain == 0);
  }
}

TEST_CASE("balanced partitions, flat indices and unshuffling") {
  CHECK(compute_balanced_partition(10, 4) == std::vector<Index>{3, 3, 2, 2});
  CHECK(compute_balanced_partition(2, 4) == std::vector<Index>{1, 1, 0, 0});
  CHECK_THROWS_AS(compute_balanced_partition(2, 0), InputError);
  CHECK(flatten_index({2, 3, 4}, {1, 2, 3}) == 23);
  CHECK(unflatten_index({2, 3, 4}, 23) == Coordinates{1, 2, 3});
  CHECK_THROWS_AS(flatten_index({2, 3, 4}, {1, 3, 0}), InputError);
  CHECK_THROWS_AS(flatten_index({2, 3, 4}, {1, 2}), InputError);
  CHECK_THROWS_AS(unflatten_index({2, 3, 4}, 24), InputError);
  CHECK(compute_unshuffling_regions({{5, 9}, {0, 2}, {2, 5}}) == Regions{{4, 6}, {6, 9}, {0, 4}});
  CHECK_THROWS_WITH(compute_unshuffling_regions({{5, 9}, {0, 2}}), ContainsSubstring("leaves out element 2"));
  CHECK_THROWS_AS(compute_unshuffling_regions({{0, 3}, {2, 5}}), InputError);
}

TEST_CASE("dimensions factor and unfactor") {
  const StridedView whole({4, 6, 4});
  const StridedView factored = whole.factor_dimensions({1, 2});
  REQUIRE(factored.get_shape() == Shape{4, 3, 1, 2, 4});
  for (Index index = 0; index < factored.size(); ++index) {
    const Coordinates at = unflatten_index(factored.get_shape(), index);
    REQUIRE(factored.get_element(at) == whole.get_element({at[0] + at[2], 2 * at[1] + at[3], at[4]}));
  }
  CHECK(factored.unfactor_dimensions(2).get_shape() == whole.get_shape());
  CHECK(factored.unfactor_dimensions(2).compute_regions() == Regions{{0, 96}});
  CHECK(whole.factor_dimensions({3, 2}, 1).get_shape() == Shape{4, 2, 2, 3, 2});
  // Blocks that are stored one after another, seen as one matrix.
  CHECK(StridedView({2, 2, 2, 2}).unfactor_dimensions(2).compute_regions({{1, 2}, {0, 4}}) == Regions{{2, 4}, {6, 8}});
  CHECK(StridedView({2, 3}).permute({1, 0}).get_element({2, 1}) == 5);
  CHECK_THROWS_WITH(whole.factor_dimensions({3}), ContainsSubstring("does not divide"));
  CHECK_THROWS_AS(whole.factor_dimensions({1, 1}, 2), InputError);
  CHECK_THROWS_AS(whole.unfactor_dimensions(2), InputError);
  CHECK_THROWS_AS(whole.permute({0, 0, 1}), InputError);
}

TEST_CASE("tile mappings spread evenly and report their faults") {
  CHECK(make_linear_mapping(22, 4, 4, 8) == TileMapping{{{0, 8}}, {{8, 16}}, {{16, 22}}, {}});
  CHECK(compute_coverage(make_linear_mapping(1001, 64, 2), 1001).is_exact());
  const TileMapping faulty{{{1, 5}}, {{3, 6}, {8, 9}}, {{4, 7}}};
  CHECK(compute_coverage(faulty, 10).gaps == Regions{{0, 1}, {7, 8}, {9, 10}});
  CHECK(compute_coverage(faulty, 10).overlaps == Regions{{3, 6}});
  CHECK_THROWS_AS(compute_coverage(faulty, 8), InputError);
  CHECK_THROWS_WITH(TileOwners(faulty), ContainsSubstring("element 3 is on both tile 0 and tile 1"));
  const TileOwners owners(make_linear_mapping(8, 2));
  CHECK(owners.split_by_owner({3, 6}) == std::vector<TileRegion>{{{3, 4}, 0}, {{4, 6}, 1}});
  CHECK_THROWS_WITH(owners.get_tile(8), ContainsSubstring("on no tile"));
}

TEST_CASE("a clone keeps each element on its tile") {
  const MappedTensor row{StridedView({4}), make_linear_mapping(4, 2)};
  const MappedTensor stacked = clone_n(row, 2);
  CHECK(stacked.view.get_shape() == Shape{2, 4});
  CHECK(stacked.mapping == TileMapping{{{0, 2}, {4, 6}}, {{2, 4}, {6, 8}}});
  CHECK(clone({StridedView({2, 2}).permute({1, 0}), row.mapping}).mapping ==
        TileMapping{{{0, 1}, {2, 3}}, {{1, 2}, {3, 4}}});

  const MappedTensor repeated{row.view.broadcast(0, 3), row.mapping};
  CHECK(duplicate(repeated).copies.size() == 6);
  const Duplicate aliased = duplicate(repeated, Aliases::preserve);
  CHECK(aliased.copies == std::vector<TileCopy>{{0, {0, 2}, 0}, {1, {2, 4}, 2}});
  CHECK(aliased.tensor.view.get_shape() == Shape{3, 4});
  CHECK(aliased.tensor.view.get_element({2, 3}) == 3);
  CHECK(aliased.tensor.mapping == row.mapping);
}

}  // namespace tilebench::test
