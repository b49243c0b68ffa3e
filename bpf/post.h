// The probes on a provider's posting functions. They add to sums and send no event.
#pragma once

#include "common.h"

enum { MAX_CHAIN = 512, MAX_PIECES = 64 };

// One hit.
struct post {
  struct flow_key key;
  struct queue_pair_facts facts;
  __u64 now_ns;
  __u64 period_ns;
  __u64 messages;
  bool is_sampled;
};

static __always_inline __u32 size_bucket(__u64 bytes) {
  __u32 bucket = 0;
  while (bucket < SIZE_BUCKETS - 1 && bytes > 64ULL << 3 * bucket) ++bucket;
  return bucket;
}

static __always_inline enum operation operation_of(__u32 opcode) {
  switch (opcode) {
    case VERBS_WRITE:
    case VERBS_WRITE_WITH_IMMEDIATE: return OP_WRITE;
    case VERBS_SEND:
    case VERBS_SEND_WITH_IMMEDIATE:
    case VERBS_SEND_WITH_INVALIDATE:
    case VERBS_SEGMENTED_SEND: return OP_SEND;
    case VERBS_READ: return OP_READ;
    case VERBS_COMPARE_AND_SWAP:
    case VERBS_FETCH_AND_ADD: return OP_ATOMIC;
    default: return OP_NONE;  // binding or invalidating a key moves no data
  }
}

static __always_inline struct peer peer_behind(struct process_id process, __u64 address_handle) {
  const struct object_key key = {process, address_handle};
  const struct peer* peer = bpf_map_lookup_elem(&address_handles, &key);
  return peer ? *peer : (struct peer){};
}

static __always_inline struct flow_sums* enter_flow(const struct flow_key* key) {
  struct queue_pair* qp = bpf_map_lookup_elem(&queue_pairs, &key->queue_pair);
  if (!qp || qp->flow_count >= MAX_FLOWS_OF_QUEUE_PAIR) return NULL;
  if (bpf_map_update_elem(&flows, key, &no_sums, BPF_NOEXIST) == 0) qp->flow_count += 1;
  return bpf_map_lookup_elem(&flows, key);
}

// The device's context stands in the place of the queue pair.
static __always_inline struct flow_sums* other_flow(const struct flow_key* homeless) {
  struct flow_key key = {.queue_pair.process = homeless->queue_pair.process,
                         .peer.lid = LID_OF_OTHERS,
                         .operation = homeless->operation};
  (void)READ_USER(key.queue_pair.address, homeless->queue_pair.address + QP_CONTEXT);
  struct flow_sums* known = bpf_map_lookup_elem(&other_flows, &key);
  if (known) return known;
  bpf_map_update_elem(&other_flows, &key, &no_sums, BPF_NOEXIST);
  return bpf_map_lookup_elem(&other_flows, &key);
}

// The next three are global functions, which the verifier checks once and not once for each turn
// of a loop. It cannot know that their pointers are not null.

__noinline __u64 sum_of_lengths(__u64 list, __u64 count) {
  __u64 bytes = 0;
  if (count > MAX_PIECES) lose(LOSS_LONG_LIST);
  for (__u32 i = 0; i < MAX_PIECES && i < count; ++i) {
    __u32 length;
    if (!READ_USER(length, list + i * DATA_BUF_BYTES + DATA_BUF_LENGTH)) {
      lose(LOSS_UNREADABLE);
      break;
    }
    bytes += length;
  }
  return bytes;
}

__noinline int count_message(struct post* post, __u64 bytes) {
  if (!post || post->key.operation == OP_NONE) return 0;
  // Linux 6.1 takes no key that lies in what a global function was passed.
  const struct flow_key key = post->key;
  struct flow_sums* flow = bpf_map_lookup_elem(&flows, &key);
  if (!flow) flow = enter_flow(&key);
  if (!flow) flow = other_flow(&key);
  if (!flow) {
    lose(LOSS_FLOWS);
    return 0;
  }
  struct counts* counts = post->is_sampled ? &flow->sampled : &flow->exact;
  __sync_fetch_and_add(&counts->bytes, bytes);
  __sync_fetch_and_add(&counts->messages[size_bucket(bytes)], 1);
  post->messages += 1;
  flow->last_ns = post->now_ns;
  if (post->now_ns >= flow->active_until_ns) {
    if (flow->active_ns == 0) flow->facts = post->facts;
    barrier();
    flow->active_until_ns = post->now_ns - post->now_ns % post->period_ns + post->period_ns;
    flow->active_ns += post->period_ns;
  }
  return 0;
}

// Returns the next request of the chain.
__noinline __u64 count_request(struct post* post, __u64 address) {
  struct verbs_request request;
  if (!post || !READ_USER(request, address)) {
    lose(LOSS_UNREADABLE);
    return 0;
  }
  post->key.operation = operation_of(request.opcode);
  if (post->facts.type == VERBS_TYPE_UD || post->facts.type == VERBS_TYPE_DRIVER) {
    post->key.peer = peer_behind(post->key.queue_pair.process, request.address_handle);
  }
  count_message(post, sum_of_lengths(request.pieces, (__u32)request.piece_count));
  return request.next;
}

static __always_inline void count_chain(struct post* post, __u64 request) {
  for (int i = 0; i < MAX_CHAIN && request; ++i) request = count_request(post, request);
  if (request) lose(LOSS_LONG_LIST);
}

// With the ibv_wr_* API, one call names the operation, and others give the data and, for UD, the
// address, in either order. The operation stays, for a window that opens between the calls.
static __always_inline void build_request(struct post* post, struct queue_pair* qp, enum role role,
                                          __u64 second, __u64 third, __u64 fourth) {
  if (role < ROLE_POST_SEND) {
    qp->operation = role - ROLE_BEGIN;
    qp->has_length = qp->has_address = false;
  } else if (role == ROLE_SET_ADDRESS) {
    post->key.peer = qp->peer = peer_behind(post->key.queue_pair.process, second);
    qp->has_address = qp->takes_addresses = true;
  } else {
    qp->length = role == ROLE_SET_LIST ? sum_of_lengths(third, second)
                                       : (__u32)(role == ROLE_SET_LENGTH_3RD ? third : fourth);
    qp->has_length = true;
  }
  const bool needs_address = qp->takes_addresses || qp->facts.type == VERBS_TYPE_UD;
  if (qp->has_length && (qp->has_address || !needs_address)) {
    post->key.operation = qp->operation;
    count_message(post, qp->length);
    qp->has_length = qp->has_address = false;
  }
}

SEC("uprobe")
int BPF_KPROBE(on_post, __u64 queue_pair, __u64 second, __u64 third, __u64 fourth) {
  struct post post = {.now_ns = bpf_ktime_get_ns()};
  post.key.queue_pair = (struct object_key){this_process(), queue_pair};
  struct gate* gate = gate_of(&post.key.queue_pair.process);
  if (!gate) return 0;

  const __u64 cookie = bpf_get_attach_cookie(ctx);
  const __u32 state = gate->round == cookie >> 32 ? gate->state : GATE_CLOSED;
  struct queue_pair* qp = state != GATE_CLOSED ? find_queue_pair(&post.key.queue_pair) : NULL;
  if (qp) {
    post.key.born_ns = qp->born_ns;
    post.key.peer = qp->peer;
    post.facts = qp->facts;
    post.period_ns = gate->period_ns;
    post.is_sampled = state == GATE_SAMPLING;
    if (role_of(cookie) == ROLE_POST_SEND) {
      count_chain(&post, second);
    } else {
      build_request(&post, qp, role_of(cookie), second, third, fourth);
    }
    __sync_fetch_and_add(&gate->messages, post.messages);
  }
  charge(gate, cookie, post.now_ns);
  return 0;
}
