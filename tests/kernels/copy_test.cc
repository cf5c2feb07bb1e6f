#include "graphfuse/kernels/cpu/copy.h"

#include <algorithm>
#include <random>

#include "harness.h"

namespace graphfuse::kernels {
namespace {

using Bytes = std::vector<std::byte>;

Bytes RandomBytes(int64_t size) {
  std::minstd_rand bits(size + 1);
  Bytes bytes(size);
  std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<std::byte>(bits()); });
  return bytes;
}

// `run` must copy the items at `indices` of `source`, in order, whether or not the memory is aligned.
void ExpectItems(const Bytes& source, int64_t item_bytes, const Ints& indices,
                 absl::FunctionRef<void(const std::byte*, void*, ThreadPool&)> run) {
  Bytes expected;
  for (const int64_t i : indices) std::copy_n(source.begin() + i * item_bytes, item_bytes, back_inserter(expected));
  for (const size_t slack : {0, 1}) {
    const auto check = [&](ThreadPool& pool) {
      const Fenced from(source, slack), to(Bytes(expected.size(), std::byte{0xa5}), slack);
      run(static_cast<const std::byte*>(from.data()), to.data(), pool);
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(), static_cast<const std::byte*>(to.data())));
    };
    ForEachTarget([&] { ForEachPool(check); });
  }
}

void CheckCopy(const Ints& dims, const Ints& strides, int64_t first = 0) {
  Ints indices = Offsets(dims, strides);
  int64_t size = 0;
  for (int64_t& index : indices) index += first, size = std::max(size, index + 1);
  for (const int64_t bytes : {1, 2, 3, 4, 8, 16}) {
    SCOPED_TRACE(testing::Message() << bytes << " bytes over " << testing::PrintToString(dims));
    const StridedCopy copy(dims, strides, bytes);
    ExpectItems(RandomBytes(size * bytes), bytes, indices,
                [&](const std::byte* from, void* to, ThreadPool& pool) { copy.Run(from + first * bytes, to, pool); });
  }
}

TEST(StridedCopyTest, SplitsHeads) { CheckCopy({5, 7, 43, 33}, {9933, 33, 231, 1}); }

TEST(StridedCopyTest, SwapsTheLastAxes) {
  for (const int64_t columns : {2, 3}) CheckCopy({2, 37, columns}, {37 * columns, 1, 37});
  CheckCopy({19, 150}, {1, 19});
  CheckCopy({150, 19}, {1, 150});
  CheckCopy({8, 64}, {1, 8});
  CheckCopy({7, 101, 71}, {7171, 1, 101});
}

TEST(StridedCopyTest, WritesOnlyItsPartOfAWiderTensor) {
  for (const int64_t columns : {1, 5, 40}) {
    const Floats x = RandomFloats(7 * columns);
    std::vector<Expected> expected(7 * 50);
    for (int64_t i = 0; i < std::ssize(x); ++i) expected[i % 7 * 50 + 3 + i / 7].value = x[i];
    const StridedCopy copy(Ints{7, columns}, Ints{1, 7}, Ints{50, 1}, sizeof(float));
    ExpectEverywhere(expected, [&](ThreadPool& pool, float* y) {
      std::fill_n(y, expected.size(), 0.f);
      copy.Run(x.data(), y + 3, pool);
    });
  }
}

TEST(StridedCopyTest, ReversesAllAxes) { CheckCopy({2, 3, 5, 7}, {1, 2, 6, 30}); }

TEST(StridedCopyTest, SlicesForwardAndBackward) {
  CheckCopy({5, 9}, {40, 2}, 3);
  CheckCopy({5, 9}, {-9, -1}, 44);
}

TEST(StridedCopyTest, Broadcasts) {
  CheckCopy({3, 5, 9}, {9, 0, 1});
  CheckCopy({6, 41}, {1, 0});
}

TEST(StridedCopyTest, TakesScalarsAndEmptyShapes) {
  CheckCopy({}, {});
  CheckCopy({1, 1}, {5, 9});
  CheckCopy({4, 0, 3}, {3, 3, 1});
}

TEST(GatherRowsTest, CopiesTheRows) {
  for (const int64_t count : {0, 1, 301}) {
    Ints ids(count);
    for (int64_t i = 0; i < count; ++i) ids[i] = (10 + 7 * i) % 11;
    for (const int64_t row_bytes : {0, 1, 1001}) {
      ExpectItems(RandomBytes(11 * row_bytes), row_bytes, ids, [&](const std::byte* table, void* to, ThreadPool& pool) {
        EXPECT_EQ(GatherRows(table, 11, row_bytes, ids, to, pool), std::nullopt);
      });
    }
  }
}

TEST(GatherRowsTest, ReportsTheFirstIdOutsideAndTouchesNothing) {
  ForEachPool([](ThreadPool& pool) {
    for (const int64_t id : {int64_t{-1}, int64_t{11}, INT64_MIN, INT64_MAX}) {
      EXPECT_EQ(GatherRows(nullptr, 11, 4, Ints{0, 10, id, 99}, nullptr, pool), 2);
    }
  });
}

}  // namespace
}  // namespace graphfuse::kernels
