// The input's first byte picks a subcommand. The rest is the file, but what comes before each `chunk_mark` is
// made a chunk, since no mutation would pass the checksum.
#include <zstd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <memory>

#include "chunk_mark.h"
#include "commands.h"
#include "fuzz.h"

using namespace std::string_view_literals;

namespace {

void write_file(const std::string& path, std::string_view input) {
  static const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  std::ofstream out(path, std::ios::binary);
  for (std::size_t size = 0; (size = input.find(chunk_mark)) != std::string_view::npos;
       input.remove_prefix(size + chunk_mark.size())) {
    std::string frame(ZSTD_compressBound(size), '\0');
    frame.resize(ZSTD_compress2(zstd.get(), frame.data(), frame.size(), input.data(), size));
    out << "\x5d\x2a\x4d\x18\x0c\0\0\0DEBRIEF\0\x01\0\0\0"sv << frame;
  }
  out << input;
}

}  // namespace

// The working directory is the fuzzer's own.
void try_input(std::span<const std::byte> input) try {
  if (input.empty()) return;
  const std::string file = "input.debrief";
  write_file(file, {reinterpret_cast<const char*>(input.data()) + 1, input.size() - 1});
  std::filesystem::remove_all("output");
  constexpr std::array formats{"perfetto", "chrome", "csv", "tau", "tau-trace"};
  const std::size_t choice = static_cast<std::size_t>(input[0]) % (formats.size() + 6);
  const char* table = std::array{"operations", "dependencies", "regions"}.at(input.size() % 3);
  if (choice < formats.size()) export_recording({file, formats.at(choice), table, "output"});
  if (choice == 5) report({file, false, true, {}, {}});
  if (choice == 6) report({file, true, false, {}, "output"});
  if (choice == 7) report({file, false, false, {}, "output", 4});
  if (choice == 8) dump(file);
  if (choice == 9) diff({{file}, {file}, 0});
  if (choice == 10) predict({file, 3, {}, {}});
} catch (const std::runtime_error&) {
}
