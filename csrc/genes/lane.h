// The segments of one kind that have begun and might still end.
#pragma once

#include <algorithm>
#include <limits>

#include "genes/grammar.h"

namespace genoml {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// A path's score, and its last node.
struct Path {
  double score = kImpossible;
  int32_t node = -1;

  void improve(double other_score, int32_t other_node) {
    if (other_score > score) score = other_score, node = other_node;
  }
  void improve(Path other, double extra = 0) { improve(other.score + extra, other.node); }
};

class Lane {
 public:
  // `cut` began before the sequence did.
  void reset(Path cut) {
    oldest_ = next_ = 0;
    forget_old();
    cut_ = cut;
  }

  // Positions must rise.
  void open(int position, Path path) {
    age(position);
    recent_[next_++ % kRing] = {path.score, path.node, position};
  }

  // `position` must be recent.
  void drop_before(int position) {
    while (oldest_ != next_ && recent_[oldest_ % kRing].position < position) ++oldest_;
    if (has_old_) forget_old();
    cut_ = {};
  }

  Path close(int position, const Lengths& lengths) {
    age(position);
    Path best = cut_short(position, lengths);
    for (uint32_t at = oldest_; at != next_; ++at) {
      const Opening& own = recent_[at % kRing];
      best.improve(own.score + lengths.table[position - own.position], own.node);
    }
    for (size_t tail = 0; has_old_ && tail < kTails; ++tail) {
      const Opening& own = leaders_[tail];
      best.improve(own.decayed(position, kTailSlopes[tail]) + lengths.intercepts[tail], own.node);
    }
    return best;
  }

  // The best segment that is still open where the sequence ends.
  Path leave_open(int position, const Lengths& lengths) const {
    Path best = cut_short(position, lengths);
    const auto offer = [&](const Opening& own) {
      if (position - own.position < kShortestCut) return;
      best.improve(own.decayed(position, lengths.decay), own.node);
    };
    for (uint32_t at = oldest_; at != next_; ++at) offer(recent_[at % kRing]);
    std::for_each(leaders_, leaders_ + kTails, offer);
    return best;
  }

 private:
  static constexpr uint32_t kRing = 2 * kTabledLengths;
  static constexpr int kShortestCut = 3;  // so that a codon or a splice site is whole

  struct Opening {
    double score = kImpossible;
    int32_t node = -1, position = 0;

    double decayed(int until, double slope) const { return score - slope * (until - position); }
  };

  Path cut_short(int position, const Lengths& lengths) const {
    if (position < kShortestCut) return {};
    return {cut_.score - double(lengths.decay) * position, cut_.node};
  }

  void age(int position) {
    for (; oldest_ != next_; ++oldest_) {
      const Opening& own = recent_[oldest_ % kRing];
      if (position - own.position <= kTabledLengths) return;
      for (size_t tail = 0; tail < kTails; ++tail) {
        Opening& leader = leaders_[tail];
        if (own.score > leader.decayed(own.position, kTailSlopes[tail])) leader = own;
      }
      has_old_ = true;
    }
    oldest_ = next_ = 0;  // which keeps a quiet lane in one cache line
  }

  void forget_old() {
    std::fill_n(leaders_, kTails, Opening{});
    has_old_ = false;
  }

  uint32_t oldest_ = 0, next_ = 0;
  bool has_old_ = false;
  Path cut_;
  Opening leaders_[kTails], recent_[kRing];
};

}  // namespace genoml
