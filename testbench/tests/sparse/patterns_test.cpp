#include "kernels/tensor/patterns.hpp"

#include "models/base/files.hpp"
#include "sim/import/tensor_file.hpp"
#include "sim/sparse_files/sparse_file.hpp"
#include "support/test.hpp"

using namespace tilebench;
using test::ContainsSubstring;
using SparseDistribution = PatternSpec::Distribution;
using DenseValues = std::vector<double>;

namespace {

bool is_well_formed(const SparsePattern& pattern) {
  if (std::ssize(pattern.row_starts) != pattern.groups * pattern.rows + 1) return false;
  for (Index row = 0; row < pattern.groups * pattern.rows; ++row) {
    Index previous = -1;
    for (Index entry = pattern.row_starts[row]; entry < pattern.row_starts[row + 1]; ++entry) {
      if (pattern.column_of[entry] <= previous || pattern.column_of[entry] >= pattern.columns) return false;
      previous = pattern.column_of[entry];
    }
  }
  return pattern.row_starts.back() == pattern.get_nonzero_count();
}

SparseMatrix parse_market_text(const std::string& kind, const std::string& body) {
  return parse_matrix_market("%%MatrixMarket matrix " + kind + "\n" + body, "w.mtx");
}

DenseValues to_dense_values(const SparseMatrix& matrix) { return to_dense(matrix.pattern, matrix.values).to_doubles(); }

}  // namespace

TEST_CASE("Each group of a generated pattern has its density's share of the entries, rounded up") {
  const SparseDistribution kind = GENERATE(SparseDistribution::random, SparseDistribution::skewed);
  const auto [density, each] =
      GENERATE(table<double, Index>({{0, 0}, {1e-4, 1}, {0.001, 7}, {0.07, 490}, {0.9, 6300}, {1, 7000}}));
  const SparsePattern pattern =
      generate_pattern({.kind = kind, .groups = 2, .rows = 70, .columns = 100, .density = density});
  CHECK(is_well_formed(pattern));
  CHECK(pattern.row_starts[70] == each);
  CHECK(pattern.get_nonzero_count() == 2 * each);
}

TEST_CASE("The seed decides the pattern") {
  PatternSpec spec{.rows = 20, .columns = 20};
  const SparsePattern first = generate_pattern(spec);
  CHECK(generate_pattern(spec) == first);
  spec.seed = 2;
  CHECK(generate_pattern(spec) != first);
}

TEST_CASE("A skewed pattern has about half of its entries in the first quarter of the rows") {
  const SparsePattern pattern =
      generate_pattern({.kind = SparseDistribution::skewed, .rows = 1000, .columns = 1000, .density = 0.004});
  CHECK(pattern.row_starts[250] == test::Approx(2000).epsilon(0.08));
}

TEST_CASE("An N:M pattern keeps N of every M along a row") {
  const SparsePattern pattern =
      generate_pattern({.kind = SparseDistribution::n_of_m, .rows = 9, .columns = 16, .kept = 3, .run = 8});
  REQUIRE(pattern.get_nonzero_count() == 9 * 6);
  for (Index entry = 0; entry < pattern.get_nonzero_count(); ++entry)
    CHECK(pattern.column_of[entry] / 8 == entry / 3 % 2);
}

TEST_CASE("Blocks are whole, and cut off at the borders") {
  const SparsePattern whole = generate_pattern({.rows = 64, .columns = 32, .density = 0.25, .block = 8});
  CHECK(whole.get_nonzero_count() == 512);
  CHECK(detect_block_edge(whole) == 8);
  CHECK(detect_block_edge(generate_pattern({.rows = 64, .columns = 32, .density = 0.25})) == 1);
  const SparsePattern cut = generate_pattern({.rows = 5, .columns = 7, .density = 1, .block = 4});
  CHECK(is_well_formed(cut));
  CHECK(cut.get_nonzero_count() == 35);
}

TEST_CASE("A pattern costs its entries, not its rows times its columns") {
  CHECK(generate_pattern({.rows = 1'000'000, .columns = 1'000'000, .density = 1e-9}).get_nonzero_count() == 1000);
  CHECK_THROWS_AS(generate_pattern({.rows = 1'000'000, .columns = 1'000'000}), Infeasible);
  CHECK_THROWS_AS(generate_pattern({.rows = 2'000'000'000, .columns = 1, .density = 0}), Infeasible);
}

TEST_CASE("Padding to blocks adds stored zeros and keeps the values") {
  const SparseMatrix matrix = make_sparse_matrix(3, 5, {{0, 1, 2}, {2, 4, 3}, {1, 0, 4}});
  const SparseMatrix padded = pad_to_blocks(matrix, 2);
  CHECK(padded.pattern.get_nonzero_count() == 5);
  CHECK(to_dense_values(padded) == to_dense_values(matrix));
}

TEST_CASE("Matrix Market is read in all its real forms") {
  CHECK(to_dense_values(parse_market_text("coordinate real general", "2 3 3\n2 3 -1.5\n1 1 .25\n1 2 1D1\n")) ==
        DenseValues{0.25, 10, 0, 0, 0, -1.5});
  CHECK(to_dense_values(parse_market_text("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n")) ==
        DenseValues{1, 1, 1, 0});
  CHECK(to_dense_values(parse_market_text("coordinate integer skew-symmetric", "2 2 1\n2 1 7\n")) ==
        DenseValues{0, -7, 7, 0});
  CHECK(to_dense_values(parse_market_text("array real general", "2 3\n1\n2\n3\n4\n5\n6\n")) ==
        DenseValues{1, 3, 5, 2, 4, 6});
  CHECK(to_dense_values(parse_market_text("array integer symmetric", "2 2\n1\n2\n3\n")) == DenseValues{1, 2, 2, 3});
  CHECK(to_dense_values(parse_market_text("array real skew-symmetric", "3 3\n1\n2\n3\n")) ==
        DenseValues{0, -1, -2, 1, 0, -3, 2, 3, 0});
  CHECK(to_dense_values(parse_market_text("coordinate real general", "1 1 2\n1 1 2\n1 1 3\n")) == DenseValues{5});
  CHECK(parse_market_text("coordinate real general", "4 4 0\n").pattern.row_starts == std::vector<Index>(5));
}

TEST_CASE("A stored zero is part of the pattern") {
  CHECK(parse_market_text("coordinate real general", "2 2 2\n1 2 0\n2 1 1\n").pattern.column_of == std::vector{1, 0});
}

TEST_CASE("Weights files read the same however they were saved") {
  const TemporaryDirectory directory;
  const DenseValues expected{0, 1, 0, 1, 0, 1};
  write_file(
      directory.get_path() / "a.MTX",
      "\xEF\xBB\xBF%%matrixmarket MATRIX Coordinate Pattern General\r\n% a\r\n\r\n 2\t3  3\r\n1 2\r\n\r\n2 1\r2 3");
  write_file(directory.get_path() / "b.smtx",
             "\xEF\xBB\xBF"
             "2, 3, 3\r\n0 1 3 \r\n1 2 0 \r\n\r\n");
  write_npy(directory.get_path() / "c.npy", Tensor::from_values(DType::fp32, {2, 3}, expected));
  for (const char* name : {"a.MTX", "b.smtx", "c.npy"}) {
    CAPTURE(name);
    CHECK(read_sparse_matrix(directory.get_path() / name).pattern.column_of == std::vector{1, 0, 2});
    CHECK(read_dense_matrix(directory.get_path() / name).to_doubles() == expected);
  }
  CHECK(parse_smtx("2, 9, 0\n0 0 0\n\n", "w").pattern.get_nonzero_count() == 0);
  write_npy(directory.get_path() / "flat.npy", Tensor(DType::fp32, {6}));
  CHECK_THROWS_WITH(read_sparse_matrix(directory.get_path() / "flat.npy"),
                    ContainsSubstring("flat.npy: weights are outputs x inputs"));
}

TEST_CASE("A faulty Matrix Market file is refused at its line") {
  const auto [kind, body, message] = GENERATE(table<std::string, std::string, std::string>({
      {"coordinate complex general", "", "w.mtx:1: complex"},
      {"coordinate reel general", "", "did you mean 'real'"},
      {"coordinate real general", "2 2 1\n3 1 1.0\n", "w.mtx:3: the row is '3'"},
      {"coordinate real general", "2 2 1\n1 0 1.0\n", "w.mtx:3: the column is '0'"},
      {"coordinate real general", "2 2 1\n1 1 1,5\n", "w.mtx:3: the value is '1,5'"},
      {"coordinate real general", "2 2 1\n1 1\n", "w.mtx:3: the value is missing"},
      {"coordinate pattern general", "2 2 1\n1 1 4\n", "w.mtx:3: unexpected '4'"},
      {"coordinate real general", "2 2 2\n1 1 1\n", "ends after 1 of its 2 entries"},
      {"coordinate real general", "2 2 1\n1 1 1\n2 2 1\n", "w.mtx:4: there are more entries"},
      {"coordinate real general", "90000 90000 9000000\n1 1 1\n", "w.mtx:2: 9000000 entries cannot fit"},
      {"array real general", "9000000 9000000\n1\n", "cannot fit"},
      {"coordinate real symmetric", "2 3 0\n", "must be square"},
      {"coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n", "w.mtx:4: a symmetric file lists one triangle"},
  }));
  CHECK_THROWS_WITH(parse_market_text(kind, body), ContainsSubstring(message));
}

TEST_CASE("A faulty DLMC file is refused at its line") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"", "w:1: the file is empty"},
      {"2, 2, 2\n0 3 2\n0 1\n", "w:2: a row start is '3'"},
      {"2, 2, 2\n0 1 1\n0 1\n", "w:2: the end of the last row"},
      {"2, 2, 2\n0 1 2\n0 2\n", "w:3: a column is '2'"},
      {"2, 2, 2\n0 2 2\n1 1\n", "w:3: a row lists the same column twice"},
      {"2, 2, 2\n0 1 2\n0\n", "w:3: a column is missing"},
      {"9000000, 2, 2\n0 1 2\n", "cannot fit"},
  }));
  CHECK_THROWS_WITH(parse_smtx(text, "w"), ContainsSubstring(message));
}
