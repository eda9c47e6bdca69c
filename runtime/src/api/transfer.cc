// The public calls on transfers.
#include <fmt/format.h>

#include "api/api_call.h"
#include "cluster/remote_operation.h"
#include "operations/launch.h"
#include "transfers/transfer_operation.h"

namespace debrief {
namespace {

using detail::TransferSide;

FieldRef checked(const FieldRef& field, std::string_view role) {
  if (!field.instance.exists()) throw UsageError(fmt::format("a transfer's {} names no instance", role));
  if (field.bytes == 0U)
    throw UsageError(fmt::format("a transfer's {} cannot have values of zero bytes", role));
  return field;
}

TransferSide indirect(const FieldRef& indices, std::vector<FieldRef> choices, std::string_view role) {
  if (choices.empty())
    throw UsageError(fmt::format("a transfer's indices need at least one {} to point into", role));
  for (const FieldRef& choice : choices) checked(choice, role);
  return {checked(indices, "field of indices"), std::move(choices)};
}

}  // namespace

// `volume` throws if the domain is too large.
Transfer::Transfer(const Rect& domain) : domain_(domain) { domain.volume(); }

Transfer& Transfer::copy(const FieldRef& source, const FieldRef& target) {
  return add({.source = {checked(source, "source")}, .target = {checked(target, "target")}});
}

Transfer& Transfer::fill(const FieldRef& target, ByteSpan value) {
  return add_fill(target, value, detail::NumberType::NONE);
}

Transfer& Transfer::add_fill(const FieldRef& target, ByteSpan value, detail::NumberType type) {
  detail::check_data_size("a fill's value", value.size());
  if (value.empty()) throw UsageError("a fill's value cannot be empty");
  return add({.target = {checked(target, "target")}, .value = ByteArray(value), .value_type = type});
}

Transfer& Transfer::reduce(const FieldRef& source, const FieldRef& target, Reduction reduction) {
  return add(
      {.source = {checked(source, "source")}, .target = {checked(target, "target")}, .reduction = reduction});
}

Transfer& Transfer::gather(std::vector<FieldRef> sources, const FieldRef& indices, const FieldRef& target,
                           std::optional<Reduction> reduction) {
  return add({.source = indirect(indices, std::move(sources), "source"),
              .target = {checked(target, "target")},
              .reduction = reduction});
}

Transfer& Transfer::scatter(const FieldRef& source, const FieldRef& indices, std::vector<FieldRef> targets,
                            std::optional<Reduction> reduction) {
  return add({.source = {checked(source, "source")},
              .target = indirect(indices, std::move(targets), "target"),
              .reduction = reduction});
}

Transfer& Transfer::add(detail::TransferPart&& part) {
  if (parts_.size() == limits::parts_per_transfer) {
    throw LimitError(fmt::format("a transfer has at most {} parts", limits::parts_per_transfer));
  }
  parts_.push_back(std::move(part));
  return *this;
}

Event Transfer::launch(std::string_view name, const LaunchOptions& options) const {
  const detail::ApiCall caller;
  detail::Node& own = caller.node();
  const NodeId host = own.transfers.check(*this);
  if (host != own.self.id) detail::check_launch_size(options.requests, parts_);
  const detail::Launch launch(caller.thread(), name, options);
  detail::Operation& operation = host == own.self.id
                                     ? own.transfers.create(launch, *this)
                                     : create_remote_transfer(*own.cluster, launch, host, *this);
  const Event finish = operation.event();
  operation.submit(caller.thread());
  return finish;
}

}  // namespace debrief
