#include "tcp/handshake.h"

#include <fmt/format.h>
#include <sodium.h>

namespace debrief::transport {

static_assert(std::has_unique_object_representations_v<Introduction>, "it is sent as its bytes");

void Greeting::check() const {
  const Greeting ours;
  if (magic != ours.magic) throw Error("it does not speak Debrief's protocol");
  if (version != ours.version)
    throw Error(fmt::format("it speaks version {} of the protocol, not {}", version, ours.version));
}

Greeting new_greeting() {
  if (sodium_init() < 0) throw Error("libsodium could not be started");
  Greeting greeting;
  randombytes_buf(greeting.nonce.data(), greeting.nonce.size());
  return greeting;
}

Proof prove(Prover prover, std::string_view secret, const Greeting& challenge,
            const Introduction& introduction) {
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, reinterpret_cast<const unsigned char*>(secret.data()), secret.size());
  const auto add = [&](const void* data, std::size_t bytes) {
    crypto_auth_hmacsha256_update(&state, static_cast<const unsigned char*>(data), bytes);
  };
  add(&prover, sizeof prover);
  add(&challenge, sizeof challenge);
  add(&introduction, offsetof(Introduction, proof));
  Proof proof;
  crypto_auth_hmacsha256_final(&state, proof.data());
  return proof;
}

bool are_equal(const Proof& left, const Proof& right) {
  return crypto_verify_32(left.data(), right.data()) == 0;
}

}  // namespace debrief::transport
