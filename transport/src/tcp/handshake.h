// How the two ends of a connection prove that they know the job's secret. Every step has a fixed size.
#pragma once

#include <debrief/transport.h>

#include <array>

namespace debrief::transport {

using Nonce = std::array<unsigned char, 32>;
using Proof = std::array<unsigned char, 32>;

struct Greeting {
  /// Throws `Error` unless it is Debrief's, of this version.
  void check() const;

  std::array<char, 12> magic{"debrief-tcp"};
  std::uint32_t version = 1;
  Nonce nonce{};
};

/// The caller's reply to the listener's greeting. The listener ends with a `Proof`, or with zeros to refuse.
struct Introduction {
  Greeting greeting{};
  std::uint32_t size = 0;
  Peer from = 0;
  Peer to = 0;
  Proof proof{};
};

enum class Prover : unsigned char { CALLER, LISTENER };

/// With a fresh random nonce.
Greeting new_greeting();

/// HMAC-SHA-256 of the prover, the challenge and the introduction less its proof.
Proof prove(Prover prover, std::string_view secret, const Greeting& challenge,
            const Introduction& introduction);

/// In constant time.
bool are_equal(const Proof& left, const Proof& right);

}  // namespace debrief::transport
