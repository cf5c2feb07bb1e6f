// A model of each design's time. Only the order that it gives matters. Its constants, in microseconds for one of what
// they name, are fitted to the output of `bench/cuda/fc.py --designs` on an H100.
#include <algorithm>
#include <cmath>

#include "graphfuse/kernels/cuda/internal/products.h"

namespace graphfuse::kernels::cuda {
namespace {

using Product = FcDesign::Product;

// How a design's blocks fill the card.
struct Fill {
  Fill(const Device& device, const FcParams& p, const FcDesign& d) {
    const int parts = std::max(d.parts, 1), count = device.multiprocessors;
    depth = static_cast<double>(p.depth) / parts;
    steps = std::ceil(depth / d.tile_depth);
    blocks = std::ceil(static_cast<double>(p.rows) / d.tile_rows) *
             std::ceil(static_cast<double>(p.columns) / d.tile_columns) * parts;
    // A cluster lies within one group of multiprocessors. Most groups have 16 or 18, and one has fewer.
    places = d.cluster <= 2 ? count : std::max(count / 18 * (16 / d.cluster) + 10 / d.cluster, 1) * d.cluster;
    waves = std::ceil(blocks / places);
  }

  double depth, steps, blocks, places, waves;
};

double OfLibrary(const FcParams& p) {
  constexpr double kLibraryStart = 3.3, kLibraryDepth = 0.0015, kLibraryFlop = 1.2e-09;
  const double depth = p.depth, with_split_depth = 6.5;
  return std::max(std::min(kLibraryStart + kLibraryDepth * depth, with_split_depth),
                  kLibraryStart + kLibraryFlop * 2 * p.rows * depth * p.columns);
}

double OfFewRows(const FcParams& p, const FcDesign& d, const Fill& f) {
  constexpr double kFewStart = 1.8, kFewX = 1.5e-05, kFewWeight = 6.5e-06, kFewPass = 1.1, kFewTraffic = 2.6e-07;
  const double rows = std::min<int64_t>(p.rows, d.tile_rows);
  const double block = f.depth * (kFewX * rows + kFewWeight * d.tile_columns) + kFewPass * (f.steps - 1);
  return kFewStart + f.waves * block + kFewTraffic * f.blocks * f.depth * (d.tile_columns + rows);
}

double OfTiles(const FcParams& p, const FcDesign& d, const Fill& f) {
  constexpr double kTileStart = 1.9, kTileProduct = 2.3e-07, kTileChain = 0.0015, kTileLoad = 1.5e-05,
                   kTileStep = 0.037;
  constexpr double kTileRefill = 0.23, kTileTraffic = 7.4e-08;
  constexpr double kEpilogue = 0.0001, kNormEpilogue = 8e-05, kBareEpilogue = 7.9e-05;
  constexpr double kExposed = 0.7;  // The share of an alternating tile's epilogue that still shows.
  const double area = std::max(d.tile_rows, 64) * d.tile_columns, edge = d.tile_rows + d.tile_columns;
  const double stages = std::max(1.0, std::floor((d.shared_kilobytes - 16) * 512 / (edge * d.tile_depth)));
  const double step = d.tile_depth * std::max({kTileProduct * area, kTileChain, kTileLoad * edge}) + kTileStep;
  const double product = f.steps * step + kTileRefill * std::max(0.0, f.steps - stages) / (stages * stages);
  const double epilogue = area * (!p.norm ? kEpilogue : d.one_launch ? kNormEpilogue : kBareEpilogue);
  return kTileStart + f.waves * product + epilogue * (d.alternating ? 1.5 + (f.waves - 1) * kExposed : f.waves) +
         kTileTraffic * std::min(f.blocks, f.places) * std::min(f.depth, 1024.0) * edge;
}

double OfSecondLaunch(const FcParams& p, const FcDesign& d) {
  constexpr double kSecondLaunch = 1.3, kAfterLibrary = 0.66, kFinishByte = 2.3e-07, kPartByte = 5.9e-07;
  const double element = (p.norm ? 6 : 4) * kFinishByte + 4 * d.parts * kPartByte;
  return kSecondLaunch + (d.product == Product::kLibrary ? kAfterLibrary : 0) + element * p.rows * p.columns;
}

}  // namespace

double EstimatedMicroseconds(const Device& device, const FcParams& p, const FcDesign& d) {
  // A full card leaves the next kernel no room to start early.
  constexpr double kCluster = 0.34, kCrowding = 0.12;
  const double finish = d.one_launch ? 0 : OfSecondLaunch(p, d);
  if (d.product == Product::kLibrary) return OfLibrary(p) + finish;
  const Fill fill(device, p, d);
  return (d.product == Product::kFewRows ? OfFewRows : OfTiles)(p, d, fill) + finish + (d.cluster > 1 ? kCluster : 0) +
         kCrowding * std::pow(std::min(fill.blocks / fill.places, 1.0), 4);
}

}  // namespace graphfuse::kernels::cuda
