#include "harness.h"

#include <cmath>
#include <numbers>

namespace graphfuse::kernels::cuda {
namespace {

using graphfuse::cuda::DTypeOf;

double RoundingOf(Element element) {
  return element == Element::kF16    ? 0x1p-11
         : element == Element::kBF16 ? 0x1p-8
         : element == Element::kF32  ? 0x1p-24
                                     : 0;
}

}  // namespace

void OnCard::SetUp() {
  const absl::StatusOr<Device> device = Device::Current();
  if (!device.ok()) GTEST_SKIP() << device.status().message();
  device_ = *device;
}

std::vector<Device> OnCard::Devices() const {
  std::vector<Device> devices = {device_};
  for (const int capability : {80, 75}) {
    if (capability < device_.capability) devices.emplace_back(device_).capability = capability;
  }
  return devices;
}

double ForEachFloat::Rounding() { return RoundingOf(GetParam()); }

std::string ElementName(const testing::TestParamInfo<Element>& info) {
  return std::string(NameOf(DTypeOf(info.param)));
}

Doubles Random(int64_t size, double mean, double spread) {
  static uint64_t seed = 0;
  return Tensor::Random(DType::kF64, {size}, ++seed, mean, spread).ToVector<double>();
}

Array::Array(Element element, const Doubles& values) : element_(element), size_(std::ssize(values)) {
  if (values.empty()) return;
  const Tensor rounded = Tensor::Vector(values).To(DTypeOf(element));
  values_ = rounded.ToVector<double>();
  memory_ = Must(graphfuse::cuda::AllocateOnCard(rounded.byte_size()));
  Must(ToStatus(cudaMemcpy(data(), rounded.bytes(), rounded.byte_size(), cudaMemcpyHostToDevice), "upload"));
  Must(ToStatus(cudaDeviceSynchronize(), "upload"));
}

Array Array::Poisoned(Element element, int64_t size) {
  Array array;
  array.element_ = element, array.size_ = size;
  if (size == 0) return array;
  array.memory_ = Must(graphfuse::cuda::AllocateOnCard(size * SizeOf(element)));
  Must(ToStatus(cudaMemset(array.data(), 0xff, size * SizeOf(element)), "poison"));
  Must(ToStatus(cudaDeviceSynchronize(), "poison"));
  return array;
}

Tensor Array::Read() const {
  Must(ToStatus(cudaDeviceSynchronize(), "the kernels"));
  Tensor read(DTypeOf(element_), {size_});
  Must(ToStatus(cudaMemcpy(read.mutable_bytes(), data(), read.byte_size(), cudaMemcpyDeviceToHost), "download"));
  return read;
}

testing::AssertionResult Array::Holds(const std::vector<Expected>& expected) const {
  const Tensor read = Read();
  const Doubles actual =
      Must(Tensor::Within(read.storage(), 0, read.dtype(), {std::ssize(expected)})).ToVector<double>();
  const double smallest = element_ == Element::kF16 ? 0x1p-25 : 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto [value, tolerance] = expected[i];
    const double allowed = tolerance + (std::fabs(value) + tolerance) * RoundingOf(element_) + smallest;
    if (actual[i] == value || (std::isnan(value) ? std::isnan(actual[i]) : std::fabs(actual[i] - value) <= allowed))
      continue;
    return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not " << value << " within "
                                       << allowed;
  }
  return testing::AssertionSuccess();
}

Expected Activated(Activation activation, Expected e) {
  const double x = e.value, tolerance = 1.2 * e.tolerance + 3e-7 * (1 + std::fabs(x));  // No slope is above 1.2.
  switch (activation) {
    case Activation::kNone: return e;
    case Activation::kRelu: return {x < 0 ? 0 : x, e.tolerance};
    case Activation::kGelu: return {x * std::erfc(-x / std::numbers::sqrt2) / 2, tolerance};
    case Activation::kSilu: return {x / (1 + std::exp(-x)), tolerance};
    default: return {x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2, tolerance};
  }
}

std::vector<Expected> Normalized(std::vector<Expected> sums, int64_t columns, const Array& gamma, const Array& beta,
                                 const Norm& norm) {
  for (size_t first = 0; first < sums.size(); first += columns) {
    const std::span row(&sums[first], columns);
    double mean = 0, variance = 0, noise = 0;
    for (const Expected& x : row)
      mean += norm.rms ? 0 : x.value / columns, noise += x.tolerance * x.tolerance / columns;
    for (const Expected& x : row) variance += (x.value - mean) * (x.value - mean) / columns;
    const double scale = 1 / std::sqrt(variance + norm.epsilon);
    for (int64_t j = 0; Expected & x : row) {
      const double normal = (x.value - mean) * scale, g = gamma.empty() ? 1 : gamma[j];
      const double error =
          (x.tolerance + std::sqrt(noise) * (1 + std::fabs(normal))) * scale + 1e-6 * (1 + std::fabs(normal));
      x = {normal * g + beta[j++], error * std::fabs(g)};
    }
  }
  return sums;
}

}  // namespace graphfuse::kernels::cuda
