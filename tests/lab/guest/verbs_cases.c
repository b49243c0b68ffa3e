// Ways of posting that the stock tools do not take, from rxe0 to rxe1. It is built as a library, so
// that verbs_loader.c brings libibverbs in by dlopen, as NCCL does.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <linux/sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum { GID_INDEX = 1, QUEUE_KEY = 0x11111111, DEPTH = 64 };

struct end {
	struct ibv_context *context;
	struct ibv_pd *domain;
	struct ibv_cq *completions;
	struct ibv_mr *region;
	union ibv_gid gid;
	_Alignas(8) char memory[8192];
};

static struct end near, far;

static void open_end(struct end *end, const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		++device;
	MUST(*device && (end->context = ibv_open_device(*device)));
	MUST(end->domain = ibv_alloc_pd(end->context));
	MUST(end->completions = ibv_create_cq(end->context, DEPTH, NULL, NULL, 0));
	MUST(end->region = ibv_reg_mr(end->domain, end->memory, sizeof end->memory, 0xF));
	MUST(ibv_query_gid(end->context, 1, GID_INDEX, &end->gid) == 0);
}

static struct ibv_qp *create(struct end *end, enum ibv_qp_type type, uint64_t builders)
{
	struct ibv_qp_init_attr_ex wanted = {
		.send_cq = end->completions,
		.recv_cq = end->completions,
		.cap = { DEPTH, DEPTH, 4, 1, 64 },
		.qp_type = type,
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (builders ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = end->domain,
		.send_ops_flags = builders
	};
	struct ibv_qp *qp = ibv_create_qp_ex(end->context, &wanted);
	MUST(qp);
	return qp;
}

static struct ibv_ah_attr address_of(const struct end *end)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = end->gid, .sgid_index = GID_INDEX, .hop_limit = 8 },
		.is_global = 1,
		.port_num = 1
	};
}

static void bring_up(struct ibv_qp *qp, const struct end *peer, uint32_t peer_number)
{
	static const int masks[2][3] = {
		{ IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		  IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_MAX_QP_RD_ATOMIC },
		{ IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN }
	};
	struct ibv_qp_attr attributes = { .path_mtu = IBV_MTU_1024,
					  .qkey = QUEUE_KEY,
					  .dest_qp_num = peer_number,
					  .qp_access_flags = 0xF,
					  .ah_attr = address_of(peer),
					  .max_rd_atomic = 4,
					  .max_dest_rd_atomic = 4,
					  .port_num = 1,
					  .timeout = 20,
					  .retry_cnt = 7 };
	for (int step = 0; step < 3; ++step) {
		attributes.qp_state = IBV_QPS_INIT + step;
		const int mask = IBV_QP_STATE | masks[qp->qp_type != IBV_QPT_RC][step];
		MUST(ibv_modify_qp(qp, &attributes, mask) == 0);
	}
}

static struct ibv_qp *connect_to_far(enum ibv_qp_type type, uint64_t builders)
{
	struct ibv_qp *ours = create(&near, type, builders), *theirs = create(&far, type, 0);
	bring_up(ours, &far, theirs->qp_num);
	bring_up(theirs, &near, ours->qp_num);
	return ours;
}

static void complete(int count)
{
	for (struct ibv_wc done; count > 0; usleep(1000)) {
		if (ibv_poll_cq(near.completions, 1, &done) == 0)
			continue;
		MUST(done.status == IBV_WC_SUCCESS);
		--count;
	}
}

static struct ibv_sge piece(uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)near.memory, length, near.region->lkey };
}

// Writes of 600, 24 (inline) and 0 bytes, a read of 5,000 and an atomic, in one post.
static void chain(void)
{
	struct ibv_qp *qp = connect_to_far(IBV_QPT_RC, 0);
	struct ibv_sge pieces[] = { piece(100), piece(200),  piece(300),
				    piece(24),	piece(5000), piece(8) };
	struct ibv_send_wr *refused, requests[] = {
		{ .opcode = IBV_WR_RDMA_WRITE, .sg_list = &pieces[0], .num_sge = 3 },
		{ .opcode = IBV_WR_RDMA_WRITE, .sg_list = &pieces[3], .num_sge = 1 },
		{ .opcode = IBV_WR_RDMA_WRITE },
		{ .opcode = IBV_WR_RDMA_READ, .sg_list = &pieces[4], .num_sge = 1 },
		{ .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .sg_list = &pieces[5], .num_sge = 1 }
	};
	for (int i = 0; i < 4; ++i) {
		requests[i].next = &requests[i + 1];
		requests[i].wr.rdma.remote_addr = (uintptr_t)far.memory;
		requests[i].wr.rdma.rkey = far.region->rkey;
	}
	requests[1].send_flags = IBV_SEND_INLINE;
	requests[4].wr.atomic.remote_addr = (uintptr_t)far.memory;
	requests[4].wr.atomic.rkey = far.region->rkey;
	MUST(ibv_post_send(qp, requests, &refused) == 0);
	complete(5);
}

// Writes of 600, 24 (inline) and 30 (an inline list) bytes, and a read of 5,000. The pieces of a
// list are equal, since Soft-RoCE's provider takes each to be as long as the first.
static void builders(void)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(
		connect_to_far(IBV_QPT_RC, IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ));
	const uintptr_t remote = (uintptr_t)far.memory;
	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, far.region->rkey, remote);
	ibv_wr_set_sge_list(qp, 3, (struct ibv_sge[]){ piece(200), piece(200), piece(200) });
	qp->wr_flags = IBV_SEND_INLINE;
	ibv_wr_rdma_write(qp, far.region->rkey, remote);
	ibv_wr_set_inline_data(qp, near.memory, 24);
	ibv_wr_rdma_write(qp, far.region->rkey, remote);
	ibv_wr_set_inline_data_list(
		qp, 2, (struct ibv_data_buf[]){ { near.memory, 15 }, { near.memory, 15 } });
	qp->wr_flags = 0;
	ibv_wr_rdma_read(qp, far.region->rkey, remote);
	ibv_wr_set_sge(qp, near.region->lkey, (uintptr_t)near.memory, 5000);
	MUST(ibv_wr_complete(qp) == 0);
	complete(4);
}

// From one queue pair, 100 bytes to rxe1 and 200 to rxe0, with address and data in either order.
// The probes see it as of the type `shown`.
static void datagrams(enum ibv_qp_type shown)
{
	struct ibv_qp *plain = create(&near, IBV_QPT_UD, IBV_QP_EX_WITH_SEND);
	plain->qp_type = shown;
	bring_up(plain, &far, 999);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(plain);
	struct ibv_ah_attr addresses[] = { address_of(&far), address_of(&near) };
	struct ibv_ah *to_far = ibv_create_ah(near.domain, &addresses[0]);
	struct ibv_ah *to_near = ibv_create_ah(near.domain, &addresses[1]);
	MUST(to_far && to_near);
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, to_far, 999, QUEUE_KEY);
	ibv_wr_set_sge(qp, near.region->lkey, (uintptr_t)near.memory, 100);
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, near.region->lkey, (uintptr_t)near.memory, 200);
	ibv_wr_set_ud_addr(qp, to_near, 999, QUEUE_KEY);
	MUST(ibv_wr_complete(qp) == 0);
	complete(2);
}

// Queue pairs that each post one write of 10 bytes, which nobody answers, and go.
static void churn(int count)
{
	connect_to_far(IBV_QPT_RC, 0);
	struct ibv_sge ten = piece(10);
	struct ibv_send_wr request = { .sg_list = &ten, .num_sge = 1 }, *refused;
	for (struct ibv_wc flushed; count > 0; --count) {
		struct ibv_qp *qp = create(&near, IBV_QPT_RC, 0);
		bring_up(qp, &far, 999);
		MUST(ibv_post_send(qp, &request, &refused) == 0);
		MUST(ibv_destroy_qp(qp) == 0);
		ibv_poll_cq(near.completions, 1, &flushed);
	}
}

static void write_to(struct ibv_qp *qp, const struct end *peer, uint32_t length)
{
	struct ibv_sge data = piece(length);
	struct ibv_send_wr request = { .sg_list = &data, .num_sge = 1 }, *refused;
	bring_up(qp, peer, 999);
	MUST(ibv_post_send(qp, &request, &refused) == 0);
}

// One queue pair writes 10 bytes to rxe1 and, after a reset, 20 to rxe0. Its successor writes 40
// to rxe1. Soft-RoCE takes a million queue pairs to repeat a number, so the old one is put in.
static void reuse(void)
{
	connect_to_far(IBV_QPT_RC, 0);
	for (int i = 0; i < 16; ++i) // until the allocator gives out the same memory again
		MUST(ibv_destroy_qp(create(&near, IBV_QPT_RC, 0)) == 0);
	struct ibv_qp *qp = create(&near, IBV_QPT_RC, 0);
	write_to(qp, &far, 10);
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET, .path_mtu = IBV_MTU_1024 };
	MUST(ibv_modify_qp(qp, &reset, IBV_QP_STATE) == 0);
	write_to(qp, &near, 20);

	const uint32_t number = qp->qp_num;
	const uintptr_t address = (uintptr_t)qp;
	MUST(ibv_destroy_qp(qp) == 0);
	qp = create(&near, IBV_QPT_RC, 0);
	MUST((uintptr_t)qp == address);
	qp->qp_num = number;
	write_to(qp, &far, 40);
}

// Writes 10 bytes from a network namespace of its own.
static void isolated(void)
{
	MUST(syscall(SYS_unshare, CLONE_NEWNET) == 0);
	connect_to_far(IBV_QPT_RC, 0);
	write_to(create(&near, IBV_QPT_RC, 0), &far, 10);
}

// Maps libibverbs more often than the ring of sightings has room for.
static void flood(void)
{
	const int library = open("/usr/lib/x86_64-linux-gnu/libibverbs.so.1", O_RDONLY);
	for (int i = 0; i < 2000; ++i)
		MUST(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, library, 0) != MAP_FAILED);
}

// 300 datagrams of 10 bytes from one queue pair, each to an address of its own. They are rxe0's,
// since an address handle needs a route.
static void crowd(void)
{
	struct ibv_qp *qp = connect_to_far(IBV_QPT_UD, 0);
	struct ibv_sge ten = piece(10);
	struct ibv_send_wr *refused,
		request = { .opcode = IBV_WR_SEND, .sg_list = &ten, .num_sge = 1 };
	request.wr.ud.remote_qpn = 999;
	for (int i = 0; i < 300; ++i) {
		struct ibv_ah_attr address = address_of(&near);
		memcpy(&address.grh.dgid.raw[12], (uint8_t[]){ 198, 18, i / 200, 1 + i % 200 }, 4);
		MUST(request.wr.ud.ah = ibv_create_ah(near.domain, &address));
		MUST(ibv_post_send(qp, &request, &refused) == 0);
		complete(1);
	}
}

// Makes 1,000 objects before it has a queue pair, and then writes 10 bytes now and then.
static void hoard(void)
{
	for (int i = 0; i < 1000; ++i)
		MUST(ibv_alloc_pd(near.context));
	struct ibv_qp *qp = connect_to_far(IBV_QPT_RC, 0);
	struct ibv_sge ten = piece(10);
	struct ibv_send_wr request = { .sg_list = &ten, .num_sge = 1 }, *refused;
	request.wr.rdma.remote_addr = (uintptr_t)far.memory;
	request.wr.rdma.rkey = far.region->rkey;
	MUST(puts("connected") >= 0 && fflush(stdout) == 0);
	for (int i = 0; i < 3000; ++i, usleep(200000)) {
		MUST(ibv_post_send(qp, &request, &refused) == 0);
		complete(1);
	}
}

int run_case(const char *name)
{
	open_end(&near, "rxe0");
	open_end(&far, "rxe1");
	if (strcmp(name, "chain") == 0)
		chain();
	if (strcmp(name, "builders") == 0)
		builders();
	if (strcmp(name, "datagrams") == 0)
		datagrams(IBV_QPT_UD);
	if (strcmp(name, "driver_datagrams") == 0)
		datagrams(IBV_QPT_DRIVER);
	if (strcmp(name, "reuse") == 0)
		reuse();
	if (strcmp(name, "isolated") == 0)
		isolated();
	if (strcmp(name, "flood") == 0)
		flood();
	if (strcmp(name, "crowd") == 0)
		crowd();
	if (strcmp(name, "hoard") == 0)
		hoard();
	const int count = (int)strtol(name, NULL, 10);
	if (count > 0)
		churn(count);
	return 0;
}

#ifdef STATIC_VERBS
int main(int count, char **words)
{
	return count == 2 ? run_case(words[1]) : 2;
}
#endif
