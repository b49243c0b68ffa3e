// Where libibverbs keeps what the probes read. Applications compile these offsets in, so they are
// its ABI. Its header cannot be compiled for BPF; src/collectors/flows/layout.cpp checks them
// against it.
#pragma once

enum verbs_layout {
// A queue pair and a context each hold a pthread_mutex_t.
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
  MUTEX_BYTES = 48,
#else
  MUTEX_BYTES = 40,
#endif

  QP_CONTEXT = 0,
  QP_NUMBER = 52,
  QP_TYPE = 60,
  QP_BUILDERS = 144 + MUTEX_BYTES,  // the wr_* functions of an ibv_qp_ex
  QP_BUILDER_COUNT = 20,

  CONTEXT_DEVICE = 0,
  CONTEXT_POST_SEND = 208,
  CONTEXT_ABI = 280 + MUTEX_BYTES,  // all ones in every context
  DEVICE_NAME = 24,
  DEVICE_NAME_BYTES = 64,

  QP_ATTR_STATE = 0,
  QP_ATTR_PEER_NUMBER = 28,
  QP_ATTR_ADDRESS = 56,

  DATA_BUF_BYTES = 16,  // an ibv_sge's too
  DATA_BUF_LENGTH = 8,  // likewise, and its low half comes first
};

enum verbs_constant {
  VERBS_MASK_STATE = 0x1,
  VERBS_MASK_ADDRESS = 0x80,
  VERBS_MASK_PEER_NUMBER = 0x100000,
  VERBS_STATE_RESET = 0,
  VERBS_TYPE_UD = 4,
  VERBS_TYPE_DRIVER = 0xFF,  // such as EFA's SRD

  VERBS_WRITE = 0,
  VERBS_WRITE_WITH_IMMEDIATE = 1,
  VERBS_SEND = 2,
  VERBS_SEND_WITH_IMMEDIATE = 3,
  VERBS_READ = 4,
  VERBS_COMPARE_AND_SWAP = 5,
  VERBS_FETCH_AND_ADD = 6,
  VERBS_SEND_WITH_INVALIDATE = 9,
  VERBS_SEGMENTED_SEND = 10,

  VERBS_OBJECT_QP = 4,  // the kernel's UVERBS_OBJECT_QP
};

// The head of an ibv_send_wr.
struct verbs_request {
  unsigned long long id;
  unsigned long long next;
  unsigned long long pieces;
  int piece_count;
  unsigned opcode;
  unsigned long long flags;
  unsigned long long address_handle;  // for UD
};

// An ibv_ah_attr.
struct verbs_address {
  unsigned char gid[16];
  unsigned char route[8];
  unsigned short lid;
  unsigned char path[3];
  unsigned char is_global;
};
