#include "loading/pipeline.h"

#include <utility>

namespace debrief::analysis {

namespace {

/// Two full chunks make a batch, beside which starting a thread costs little.
constexpr std::size_t full_batch_bytes = std::size_t{448} << 10U;
/// Decoding takes about as long as reading, and as loading, so more threads would only wait.
constexpr std::size_t most_batches_sent = 3;

}  // namespace

std::size_t Pipeline::Batch::size_in_bytes() const {
  return chunks.size() * sizeof(Chunk) + responses.size() + links.size() * sizeof(EventLink) + call_bytes;
}

std::uint64_t Pipeline::run(const std::function<void(double)>& progress) {
  const auto add_response = [this](const ProfilingResponse& response) {
    batch_.responses.insert(batch_.responses.end(), response.bytes().begin(), response.bytes().end());
    batch_.response_sizes.push_back(response.bytes().size());
    ++batch_.chunks.back().responses;
  };
  const auto add_link = [this](const EventLink& link) {
    batch_.links.push_back(link);
    ++batch_.chunks.back().links;
  };
  // Its path lives only for this call. Regions come last in their chunk.
  const auto add_region = [this](const RegionEvent& event) {
    if (!batch_.chunks.empty()) catch_up();
    loader_.add(event);
  };
  const auto add_chunk = [&](const RecordedProcess& process) {
    if (progress) progress(reader_.fraction_read());
    begin_chunk(process);
  };
  const auto add_call = [this](const RecordedCallback& call) {
    batch_.calls.push_back(call);
    batch_.call_bytes += sizeof call + call.name.size();
    ++batch_.chunks.back().calls;
  };
  reader_.read({add_response, add_link, add_region, add_chunk, add_call});
  catch_up();
  return malformed_;
}

void Pipeline::begin_chunk(const RecordedProcess& process) {
  if (batch_.size_in_bytes() >= full_batch_bytes) send_batch();
  Chunk chunk{.process = static_cast<std::size_t>(&process - reader_.processes().data()),
              .last_time = process.last_time};
  lanes_sent_.resize(reader_.processes().size(), SIZE_MAX);
  const std::size_t sent = std::exchange(lanes_sent_[chunk.process], process.lanes.size());
  if (sent == SIZE_MAX) {
    chunk.new_process = std::make_unique<RecordedProcess>(process);
  } else {
    chunk.new_lanes.assign(process.lanes.begin() + static_cast<std::ptrdiff_t>(sent), process.lanes.end());
  }
  batch_.chunks.push_back(std::move(chunk));
}

Pipeline::Batch Pipeline::take_batch() {
  if (!sent_.empty()) batch_.previous = sent_.back();
  return std::exchange(batch_, {});
}

void Pipeline::send_batch() {
  if (sent_.size() == most_batches_sent) {
    sent_.front().get();
    sent_.pop_front();
  }
  sent_.emplace_back(
      in_background([this, batch = std::make_shared<Batch>(take_batch())] { load(std::move(*batch)); }));
  batch_.responses.reserve(full_batch_bytes + full_batch_bytes / 4);
}

void Pipeline::catch_up() {
  load(take_batch());
  sent_.clear();
}

void Pipeline::load(Batch batch) {
  std::deque<DecodedLabel> labels;
  std::vector<DecodedResponse> responses;
  responses.reserve(batch.response_sizes.size());
  for (ByteSpan rest = batch.responses; const std::size_t size : batch.response_sizes)
    responses.push_back(decode_response(std::exchange(rest, rest.subspan(size)).first(size), labels));
  if (batch.previous.valid()) batch.previous.get();  // What that threw, this throws too.

  auto response = responses.begin();
  auto link = batch.links.begin();
  auto call = batch.calls.begin();
  for (Chunk& chunk : batch.chunks) {
    begin_loading(chunk);
    for (; chunk.responses != 0; --chunk.responses) {
      try {
        loader_.add(*response++);
      } catch (const DecodeError&) {
        ++malformed_;
      }
    }
    for (; chunk.links != 0; --chunk.links) loader_.add(*link++);
    for (; chunk.calls != 0; --chunk.calls) loader_.add(*call++);
  }
}

void Pipeline::begin_loading(Chunk& chunk) {
  loader_.check_size(file_bytes_);
  RecordedProcess& process = processes_[chunk.process];
  if (chunk.new_process) process = std::move(*chunk.new_process);
  std::ranges::move(chunk.new_lanes, std::back_inserter(process.lanes));
  process.last_time = chunk.last_time;
  loader_.begin(process);
}

}  // namespace debrief::analysis
