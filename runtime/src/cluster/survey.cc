#include "cluster/survey.h"

#include "cluster/wire.h"

namespace debrief::detail {
namespace {

void add_counts(Surveys::Counts& total, const Surveys::Counts& more) {
  total.holding &= more.holding;
  total.awaited |= more.awaited;
  total.sent += more.sent;
  total.received += more.received;
}

}  // namespace

Surveys::Interest::Interest(Surveys& surveys, Condition condition)
    : surveys_(surveys), condition_(condition) {
  const MutexLock lock(surveys_.mutex_);
  ++surveys_.interests_.at(condition_);
  first_survey_ = surveys_.last_passed_ + 1;
}

Surveys::Interest::~Interest() {
  const MutexLock lock(surveys_.mutex_);
  --surveys_.interests_[condition_];
}

template <class Write>
void Surveys::send(NodeId to, Write&& write) {
  Outgoing message(to, Effect::NONE);
  message->initSurvey().setLosses(place_.losses);
  write(message->getSurvey());
  message.send(links_);
}

std::uint64_t Surveys::ask() {
  MutexLock lock(mutex_);
  const std::uint64_t next = last_passed_ + 1;
  askers_.insert(links_.self());
  advance();
  lock.unlock();
  activity_.announce();  // A node that is alone has its verdict already, and another thread may wait for it.
  return next;
}

void Surveys::on_message(const Incoming& incoming) {
  const auto in = incoming.message.getSurvey();
  MutexLock lock(mutex_);
  if (in.getLosses() != place_.losses) return;  // The sender will start again when it hears of the loss.
  switch (in.which()) {
    case messages::Survey::ASK:
      askers_.insert(incoming.from);
      break;
    case messages::Survey::WAVE:
      begin_wave(in.getWave().getIsFirst());
      break;
    case messages::Survey::COUNTS:
      add_reply(incoming.from, {in.getCounts().getHolding(), in.getCounts().getAwaited(),
                                in.getCounts().getSent(), in.getCounts().getReceived()});
      break;
    case messages::Survey::VERDICT:
      give_verdict(in.getVerdict());
      break;
  }
  advance();
  lock.unlock();
  activity_.announce();
}

void Surveys::move_to(const TreePlace& place) {
  MutexLock lock(mutex_);
  place_ = place;
  wave_.reset();
  askers_.clear();
  has_asked_parent_ = false;
  if (interests_ != decltype(interests_){}) askers_.insert(links_.self());
  advance();
  lock.unlock();
  activity_.announce();
}

void Surveys::advance() {
  for (;;) {
    if (wave_) {
      if (wave_->missing_replies != 0) return;
      const Wave wave = *wave_;
      wave_.reset();
      end_wave(wave);
    } else if (askers_.empty() || has_asked_parent_) {
      return;
    } else if (place_.parent) {
      has_asked_parent_ = true;
      send(*place_.parent, [](messages::Survey::Builder out) { out.setAsk(); });
    } else {
      begin_wave(true);
    }
  }
}

void Surveys::begin_wave(bool is_first) {
  wave_ = {is_first, place_.children.size()};
  if (is_first) interested_children_.clear();
  for (const NodeId child : place_.children)
    send(child, [&](messages::Survey::Builder out) { out.initWave().setIsFirst(is_first); });
}

void Surveys::add_reply(NodeId child, const Counts& counts) {
  if (!wave_) throw DecodeError("a node sent counts that nobody asked for");
  --wave_->missing_replies;
  add_counts(wave_->total, counts);
  if (!wave_->is_first) return;
  askers_.erase(child);
  if (counts.awaited != 0) interested_children_.push_back(child);
}

void Surveys::end_wave(Wave wave) {
  Counts& total = wave.total;
  add_counts(total, own_counts_());
  for (const Condition condition : {DRAINED, QUIET, SWEPT}) {
    if (interests_.at(condition) != 0) total.awaited |= bit_of(condition);
  }
  if (wave.is_first) {
    ++last_passed_;
    askers_.erase(links_.self());
    has_asked_parent_ = false;
  }
  if (place_.parent) {
    return send(*place_.parent, [&](messages::Survey::Builder survey) {
      auto out = survey.initCounts();
      out.setHolding(total.holding);
      out.setAwaited(total.awaited);
      out.setSent(total.sent);
      out.setReceived(total.received);
    });
  }
  if (total.sent != total.received) return give_verdict(0);
  if (!wave.is_first)
    return give_verdict(total.sent == first_total_.sent ? total.holding & first_total_.holding : 0);
  if ((total.holding & total.awaited) == 0) return give_verdict(0);
  first_total_ = total;
  begin_wave(false);
}

void Surveys::give_verdict(std::uint8_t holding) {
  for (const NodeId child : interested_children_)
    send(child, [&](messages::Survey::Builder out) { out.setVerdict(holding); });
  for (const Condition condition : {DRAINED, QUIET, SWEPT}) {
    if ((holding & bit_of(condition)) != 0) last_held_.at(condition) = last_passed_;
  }
  last_judged_ = last_passed_;
}

}  // namespace debrief::detail
