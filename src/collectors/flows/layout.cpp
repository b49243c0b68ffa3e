// Holds bpf/verbs_layout.h to rdma-core's headers. There is no code here.
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include <cstddef>

#include "bpf/verbs_layout.h"

static_assert(QP_CONTEXT == offsetof(ibv_qp, context));
static_assert(QP_NUMBER == offsetof(ibv_qp, qp_num));
static_assert(QP_TYPE == offsetof(ibv_qp, qp_type));
static_assert(offsetof(ibv_qp_ex, qp_base) == 0);
static_assert(QP_BUILDERS == offsetof(ibv_qp_ex, wr_atomic_cmp_swp));
static_assert(QP_BUILDERS + 8 * (QP_BUILDER_COUNT - 1) == offsetof(ibv_qp_ex, wr_abort));

static_assert(CONTEXT_DEVICE == offsetof(ibv_context, device));
static_assert(CONTEXT_POST_SEND == offsetof(ibv_context, ops.post_send));
static_assert(CONTEXT_ABI == offsetof(ibv_context, abi_compat));
static_assert(DEVICE_NAME == offsetof(ibv_device, name));
static_assert(DEVICE_NAME_BYTES == sizeof(ibv_device::name));

static_assert(QP_ATTR_STATE == offsetof(ibv_qp_attr, qp_state));
static_assert(QP_ATTR_PEER_NUMBER == offsetof(ibv_qp_attr, dest_qp_num));
static_assert(QP_ATTR_ADDRESS == offsetof(ibv_qp_attr, ah_attr));

static_assert(DATA_BUF_BYTES == sizeof(ibv_data_buf) && DATA_BUF_BYTES == sizeof(ibv_sge));
static_assert(DATA_BUF_LENGTH == offsetof(ibv_data_buf, length));
static_assert(DATA_BUF_LENGTH == offsetof(ibv_sge, length));

static_assert(offsetof(verbs_request, next) == offsetof(ibv_send_wr, next));
static_assert(offsetof(verbs_request, pieces) == offsetof(ibv_send_wr, sg_list));
static_assert(offsetof(verbs_request, piece_count) == offsetof(ibv_send_wr, num_sge));
static_assert(offsetof(verbs_request, opcode) == offsetof(ibv_send_wr, opcode));
static_assert(offsetof(verbs_request, address_handle) == offsetof(ibv_send_wr, wr.ud.ah));

static_assert(offsetof(verbs_address, gid) == offsetof(ibv_ah_attr, grh.dgid));
static_assert(offsetof(verbs_address, lid) == offsetof(ibv_ah_attr, dlid));
static_assert(offsetof(verbs_address, is_global) == offsetof(ibv_ah_attr, is_global));

// The plus signs make integers of constants from two enumerations.
static_assert(+VERBS_MASK_STATE == +IBV_QP_STATE);
static_assert(+VERBS_MASK_ADDRESS == +IBV_QP_AV);
static_assert(+VERBS_MASK_PEER_NUMBER == +IBV_QP_DEST_QPN);
static_assert(+VERBS_STATE_RESET == +IBV_QPS_RESET);
static_assert(+VERBS_TYPE_UD == +IBV_QPT_UD);
static_assert(+VERBS_TYPE_DRIVER == +IBV_QPT_DRIVER);
static_assert(+VERBS_WRITE == +IBV_WR_RDMA_WRITE);
static_assert(+VERBS_WRITE_WITH_IMMEDIATE == +IBV_WR_RDMA_WRITE_WITH_IMM);
static_assert(+VERBS_SEND == +IBV_WR_SEND);
static_assert(+VERBS_SEND_WITH_IMMEDIATE == +IBV_WR_SEND_WITH_IMM);
static_assert(+VERBS_READ == +IBV_WR_RDMA_READ);
static_assert(+VERBS_COMPARE_AND_SWAP == +IBV_WR_ATOMIC_CMP_AND_SWP);
static_assert(+VERBS_FETCH_AND_ADD == +IBV_WR_ATOMIC_FETCH_AND_ADD);
static_assert(+VERBS_SEND_WITH_INVALIDATE == +IBV_WR_SEND_WITH_INV);
static_assert(+VERBS_SEGMENTED_SEND == +IBV_WR_TSO);
static_assert(+VERBS_OBJECT_QP == +UVERBS_OBJECT_QP);
