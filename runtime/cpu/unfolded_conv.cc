#include "graphfuse/runtime/cpu/unfolded_conv.h"

#include "graphfuse/kernels/cpu/copy.h"
#include "graphfuse/kernels/cpu/gemm.h"
#include "graphfuse/kernels/rounding.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/sliding.h"

namespace graphfuse {
namespace {

int64_t WholeCacheLines(int64_t floats) { return kernels::RoundUp(floats, 16); }

// Works on one image at a time. The scratch holds the padded image, then its windows, then the product's own scratch.
class UnfoldedConv {
 public:
  UnfoldedConv(const OpCall& call, const Ints& result_shape, int threads) : images_(result_shape[0]) {
    const Ints filter = *call.type(1).StaticShape(), input = *call.type(0).StaticShape();
    const Ints image(input.begin() + 1, input.end());
    const std::vector<Sliding> slidings = *SlidingsOf(call, Ints(filter.begin() + 2, filter.end()));
    Ints padded = image;
    for (size_t i = 0; i < slidings.size(); ++i) {
      const Sliding& s = slidings[i];
      padded[i + 1] = std::max(image[i + 1] + s.before.value(),
                               (s.output.value() - 1) * s.stride + (s.window - 1) * s.dilation + 1);
    }
    const Ints strides = StridesOf(padded);
    Ints dims = {image[0]}, steps = {strides[0]};
    int64_t corner = 0;
    for (size_t i = 0; i < slidings.size(); ++i) {
      dims.push_back(slidings[i].window), steps.push_back(slidings[i].dilation * strides[i + 1]);
      corner += slidings[i].before.value() * strides[i + 1];
    }
    for (size_t i = 0; i < slidings.size(); ++i)
      dims.push_back(slidings[i].output.value()), steps.push_back(slidings[i].stride * strides[i + 1]);
    image_size_ = Product(image), row_size_ = image.back();
    if (padded != image) {
      padded_size_ = WholeCacheLines(Product(padded));
      row_offsets_ = OffsetsOf({image.begin(), image.end() - 1}, strides);
      for (int64_t& offset : row_offsets_) offset += corner;
    }
    const int64_t groups = call.Int("groups"), channels = filter[0],
                  positions = Product(result_shape) / images_ / channels;
    product_ = {.rows = channels / groups, .depth = Product(filter) / channels, .columns = positions};
    // A window of one element at every position is the image itself.
    if (padded != image || product_.depth * groups != image[0] || Product(dims) != image_size_) {
      unfold_.emplace(dims, steps, sizeof(float));
      windows_size_ = WholeCacheLines(Product(dims));
    }
    filter_offsets_ = Progression(groups, product_.rows * product_.depth);
    window_offsets_ = Progression(groups, product_.depth * positions);
    product_.a_offsets = filter_offsets_, product_.b_offsets = window_offsets_;
    if (call.has(2))
      add_bias_.emplace(kernels::BinaryOp::kAdd, Ints{channels, positions}, Ints{positions, 1}, Ints{1, 0});
    result_size_ = channels * positions;
    scratch_floats_ = padded_size_ + windows_size_ + kernels::BatchMatMulScratchSize(product_, threads);
  }
  UnfoldedConv(const UnfoldedConv&) = delete;  // `product_` points into it.

  int64_t scratch_floats() const { return scratch_floats_; }

  void Run(const KernelArgs& a) const {
    float *padded = a.scratch, *windows = padded + padded_size_;
    std::fill_n(padded, padded_size_, 0.f);
    for (int64_t n = 0; n < images_; ++n) {
      const float* image = a.in(0) + n * image_size_;
      for (int64_t row = 0; row < std::ssize(row_offsets_); ++row)
        std::copy_n(image + row * row_size_, row_size_, padded + row_offsets_[row]);
      if (unfold_) unfold_->Run(padded_size_ > 0 ? padded : image, windows, a.pool);
      float* y = a.out() + n * result_size_;
      kernels::BatchMatMul(product_, a.in(1), unfold_ ? windows : image, y, windows + windows_size_, a.pool);
      if (add_bias_) add_bias_->Run(y, a.in(2), y, a.pool);
    }
  }

 private:
  int64_t images_, image_size_, row_size_, result_size_, padded_size_ = 0, windows_size_ = 0, scratch_floats_;
  Ints row_offsets_, filter_offsets_, window_offsets_;
  kernels::BatchMatMulParams product_;
  std::optional<kernels::StridedCopy> unfold_;
  std::optional<kernels::Binary> add_bias_;
};

}  // namespace

Kernel UnfoldedConvKernel(const OpCall& call, const Ints& result_shape, int threads) {
  const auto conv = std::make_shared<const UnfoldedConv>(call, result_shape, threads);
  return Kernel{[conv](const KernelArgs& args) { return conv->Run(args), absl::OkStatus(); }, conv->scratch_floats()};
}

}  // namespace graphfuse
