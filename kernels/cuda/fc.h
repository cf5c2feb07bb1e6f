// A fully connected layer with all that follows it. Matrices are dense and stored by rows.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfuse/kernels/cuda/norm.h"

namespace graphfuse::kernels::cuda {

// sum = activation(x * transpose(weights) + bias) + skip, and y = norm(sum), or else sum itself.
struct FcParams {
  Element element = Element::kF32;
  bool tf32 = false;                          // Lets float32 operands be rounded to 11 bits.
  int64_t rows = 0;                           // M
  int64_t depth = 0;                          // K
  int64_t columns = 0;                        // N
  const void* weights = nullptr;              // Constant, [N, K]. Not copied.
  const void* bias = nullptr;                 // Constant, [N], or null.
  Activation activation = Activation::kNone;  // With a norm, only kNone and kRelu.
  int64_t skip_rows = 0;                      // 0 if there is no skip. Row i reads row i % skip_rows.
  std::optional<Norm> norm;
};

// An output overlaps no other argument.
struct FcArgs {
  const void* x = nullptr;     // [M, K]
  const void* skip = nullptr;  // [skip_rows, N]
  void* y = nullptr;           // [M, N]
  void* sum = nullptr;         // [M, N], or null. Only with a norm.
  void* workspace = nullptr;   // Aligned to 256 bytes. Its contents do not matter.
};

// One way to run an Fc. None has a block wait for another outside its cluster, so all are safe on a shared card.
struct FcDesign {
  enum class Product : uint8_t {
    kLibrary,  // cuBLASLt.
    kFewRows,  // Warps split K, and hold their weights in registers before x is ready. Halves, from sm_80 on.
    kTiles,    // TMA and wgmma. Halves, on sm_90.
  };

  std::string ToString() const;

  Product product = Product::kLibrary;
  // Whether the product's kernel does all the rest too. For a norm, a cluster then spans the row.
  bool one_launch = false;
  // If not 0, K is split into this many parts, which the norm's launch sums in float32.
  int parts = 0;
  int tile_rows = 0, tile_columns = 0, tile_depth = 0;
  // For kTiles.
  int cluster = 1;           // Blocks with the same rows.
  bool shares_x = false;     // One fetch of x serves the whole cluster.
  bool alternating = false;  // Two warpgroups take tiles in turn, so that each one's epilogue hides behind the other.
  int shared_kilobytes = 0;  // With half of a multiprocessor's, the next kernel can start beside this one.
};

class Fc {
 public:
  // The designs that may serve `params` on `device`, the fastest by estimate first. Never empty.
  static std::vector<FcDesign> Designs(const Device& device, const FcParams& params);

  // Takes the first design that fits on the card. The same params always give the same bits.
  static absl::StatusOr<Fc> Prepare(const Device& device, const FcParams& params);
  // For a caller that times the Designs itself.
  static absl::StatusOr<Fc> Prepare(const Device& device, const FcParams& params, const FcDesign& design);

  const FcDesign& design() const { return design_; }
  size_t workspace_bytes() const { return workspace_bytes_; }
  // May run on several streams at once, each with a workspace of its own.
  absl::Status Run(const FcArgs& args, cudaStream_t stream) const;

 private:
  absl::Status Finish(const void* product, const FcArgs& args, cudaStream_t stream) const;

  Device device_;
  FcParams params_;
  FcDesign design_;
  size_t workspace_bytes_ = 0;
  std::function<absl::Status(const FcArgs&, cudaStream_t)> product_;
};

}  // namespace graphfuse::kernels::cuda
