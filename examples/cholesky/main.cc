// A tiled Cholesky factorization on instances. Callbacks collect the times of its kernels and copies.
#include <debrief/debrief.h>

#include <iostream>
#include <limits>
#include <map>

#include "common/arguments.h"
#include "common/times.h"
#include "kernels.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

/// Collects run times and amounts of work by operation name, and prints them with their rates.
class Table {
 public:
  void add(const ProfilingResponse& response, double work) {
    Row& row = rows_[response.at<OperationIdentity>().name];
    row.times.push_back(response.at<OperationTimeline>().run_time().value());
    row.total += row.times.back();
    row.work += work;
  }

  void print(std::string_view heading, std::string_view rate) const {
    fmt::print("\n{:8}{:>8}{:>11}{:>10}{:>11}{:>10}\n", heading, "count", "median", "99%", "total", rate);
    for (const auto& [name, row] : rows_) {
      fmt::print("{:8}{:>8}{}{:>11}{:>10.2f}\n", name, row.times.size(), spread(row.times),
                 readable(row.total), row.work / static_cast<double>(row.total.count()));
    }
  }

 private:
  struct Row {
    std::vector<Duration> times;
    Duration total{};
    double work = 0;
  };
  std::map<std::string, Row> rows_;
};

struct Tile {
  RegionInstance instance;
  Event written;  // The finish event of the latest operation launched to write this tile.
};

RegionInstance create_matrix(Memory memory, std::string_view name, const Rect& bounds) {
  return memory.create_instance(name, {bounds, {Field::of<double>(value_field)}});
}

Event copy(std::string_view name, const Rect& part, RegionInstance source, RegionInstance target,
           const LaunchOptions& options) {
  return Transfer(part).copy({source, value_field}, {target, value_field}).launch(name, options);
}

/// Launches the right-looking factorization of `tiles[row][column]`. Earlier columns get a higher priority,
/// since all later ones wait for them.
void factorize(Processor cpus, std::vector<std::vector<Tile>>& tiles, const ProfilingRequestSet& requests) {
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    const auto update = [&](std::string_view name, std::size_t row, std::size_t column, Event inputs,
                            auto kernel) {
      Tile& tile = tiles[row][column];
      tile.written = cpus.spawn(name, [kernel, target = tile.instance] { kernel(target); },
                                {requests, Event::merge({inputs, tile.written}), -static_cast<int>(column)});
    };
    update("potrf", k, k, {}, potrf);
    const Tile diagonal = tiles[k][k];
    for (std::size_t row = k + 1; row < tiles.size(); ++row) {
      update("trsm", row, k, diagonal.written, [=](RegionInstance tile) { trsm(diagonal.instance, tile); });
      for (std::size_t column = k + 1; column <= row; ++column) {
        const Tile left = tiles[row][k];
        const Tile right = tiles[column][k];
        update(row == column ? "syrk" : "gemm", row, column, Event::merge({left.written, right.written}),
               [=](RegionInstance tile) { gemm(left.instance, right.instance, tile); });
      }
    }
  }
}

/// Copies the lower triangle into tiles, factorizes those and copies them back. Returns the residual.
Future<double> solve(Runtime& runtime, Coordinate size, Coordinate tile_size,
                     const ProfilingRequestSet& kernel_requests, const ProfilingRequestSet& copy_requests) {
  const Memory memory = runtime.memory();
  const RegionInstance matrix = create_matrix(memory, "matrix", Rect::of_size(size, size));
  const RegionInstance factor = create_matrix(memory, "factor", Rect::of_size(size, size));
  const Event generated = runtime.cpus().spawn("generate", [=] { generate(matrix); },
                                               {.after = Event::merge({matrix.ready(), factor.ready()})});

  std::vector<std::vector<Tile>> tiles;
  for (Coordinate x = 0; x < size; x += tile_size) {
    tiles.emplace_back();
    for (Coordinate y = 0; y <= x; y += tile_size) {
      const Rect part{{x, y}, {std::min(x + tile_size, size) - 1, std::min(y + tile_size, size) - 1}};
      const RegionInstance tile = create_matrix(memory, "tile", part);
      const Event possible = Event::merge({generated, tile.ready()});
      tiles.back().push_back({tile, copy("load", part, matrix, tile, {copy_requests, possible})});
    }
  }
  factorize(runtime.cpus(), tiles, kernel_requests);

  std::vector<Event> stored;
  for (const std::vector<Tile>& row : tiles) {
    for (const Tile& tile : row) {
      const Rect part = tile.instance.layout().bounds;
      stored.push_back(copy("store", part, tile.instance, factor, {copy_requests, tile.written}));
    }
  }
  return runtime.cpus().spawn("check", [=] { return residual(matrix, factor); },
                              {.after = Event::merge(stored)});
}

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv);
  Arguments arguments(
      "Factorizes a positive definite matrix tile by tile, checks the result and reports on its own\n"
      "operations. It also takes the runtime's flags, such as --debrief-cpus N and --debrief-memory-size "
      "2G.");
  Coordinate size = 1536;
  Coordinate tile_size = 128;
  arguments.add_number("--size", size, 1, 100'000, "Rows of the matrix");
  arguments.add_number("--tile", tile_size, 1, 100'000, "Rows of a tile");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;
  constexpr Coordinate most_tiles = 200;  // The number of tasks grows with the cube of this.
  if (size > most_tiles * tile_size)
    throw std::range_error(fmt::format("--size can be at most {} times --tile", most_tiles));

  // Operations that did not succeed lack these measurements, and the runtime writes the cause to stderr.
  Table kernels;
  Table copies;
  const Callback on_kernel = runtime.register_callback("kernel", [&](const ProfilingResponse& response) {
    if (const auto numbers = response.get<OperationNamedNumbers>())
      kernels.add(response, numbers->find("flops").value());
  });
  const Callback on_copy = runtime.register_callback("copy", [&](const ProfilingResponse& response) {
    if (const auto usage = response.get<OperationMemoryUsage>())
      copies.add(response, static_cast<double>(usage->size));
  });
  ProfilingRequestSet kernel_requests;
  kernel_requests.add_request(runtime.utility(), on_kernel)
      .add_measurement<OperationIdentity, OperationTimeline, OperationNamedNumbers>();
  ProfilingRequestSet copy_requests;
  copy_requests.add_request(runtime.utility(), on_copy)
      .add_measurement<OperationIdentity, OperationTimeline, OperationMemoryUsage>();

  const Future<double> error = solve(runtime, size, tile_size, kernel_requests, copy_requests);
  runtime.drain();
  if (error.state() == EventState::POISONED) {
    std::cerr
        << "debrief-cholesky: the factorization failed; a larger matrix may need --debrief-memory-size\n";
    return 1;
  }

  const double tolerance = static_cast<double>(size + 3) * std::numeric_limits<double>::epsilon();
  const bool holds = error.get() <= tolerance;
  fmt::print("{0} x {0} in tiles of {1}: relative residual {2:.1e}, {3} the bound of {4:.1e}\n", size,
             tile_size, error.get(), holds ? "within" : "OVER", tolerance);
  kernels.print("kernel", "GFLOP/s");
  copies.print("copy", "GB/s");
  std::cout << "\nledger: " << runtime.ledger() << '\n';
  return holds ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "debrief-cholesky: " << error.what() << '\n';
  return 2;
}
