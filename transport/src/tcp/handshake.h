// How the two ends of a connection prove that they know the job's secret. Every message has a fixed size.
//
//     listener -> caller   Greeting, whose nonce is the challenge
//     caller -> listener   Introduction, with the caller's proof
//     listener -> caller   the listener's Proof, or zeros to refuse
#pragma once

#include <debrief/transport.h>

#include <array>

namespace debrief::transport {

using Nonce = std::array<unsigned char, 32>;
using Proof = std::array<unsigned char, 32>;

struct Greeting {
  /// Throws `Error` unless the sender speaks this version of Debrief's protocol.
  void check() const;

  std::array<char, 12> magic{"debrief-tcp"};
  std::uint32_t version = 1;
  Nonce nonce{};
};

/// The caller's reply to the listener's greeting.
struct Introduction {
  Greeting greeting{};
  std::uint32_t size = 0;
  Peer from = 0;
  Peer to = 0;
  Proof proof{};
};

enum class Prover : unsigned char { CALLER, LISTENER };

/// Returns a greeting with a fresh random nonce.
Greeting new_greeting();

/// Returns the HMAC-SHA-256, keyed by `secret`, of the prover, the challenge and the introduction up to its
/// proof.
Proof prove(Prover prover, std::string_view secret, const Greeting& challenge,
            const Introduction& introduction);

/// Compares in constant time.
bool are_equal(const Proof& left, const Proof& right);

}  // namespace debrief::transport
