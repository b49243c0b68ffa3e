// Makes RDMA resources, prints "holding" and keeps them until it is killed.
//
// usage: hold DEVICE RESET INIT ERROR BYTES [CHURN]
//
// It holds that many queue pairs in each state and one region of BYTES, all made by a thread that
// then ends. Before that, CHURN queue pairs live for 0.1 s each, 50 to a child of a new name.
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(result)                        \
	({                                  \
		__auto_type got = (result); \
		if (!got) {                 \
			perror(#result);    \
			exit(1);            \
		}                           \
		got;                        \
	})

enum { BATCH = 50 };

static int number_in(const char *word)
{
	return (int)strtol(word, NULL, 10);
}

static void make_queue_pairs(struct ibv_pd *pd, int count, enum ibv_qp_state state)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(pd->context, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp_attr to_init = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_qp_attr to_error = { .qp_state = IBV_QPS_ERR };
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;

	while (count--) {
		struct ibv_qp *qp = MUST(ibv_create_qp(pd, &init));

		if (state != IBV_QPS_RESET)
			MUST(ibv_modify_qp(qp, &to_init, mask) == 0);
		if (state == IBV_QPS_ERR)
			MUST(ibv_modify_qp(qp, &to_error, IBV_QP_STATE) == 0);
	}
}

static void churn(struct ibv_device *device, int count)
{
	for (int made = 0, status; made < count; made += BATCH) {
		if (fork() == 0) {
			char name[24];

			snprintf(name, sizeof(name), "churn-%d", made);
			prctl(PR_SET_NAME, name);
			make_queue_pairs(MUST(ibv_alloc_pd(MUST(ibv_open_device(device)))), BATCH,
					 IBV_QPS_RESET);
			usleep(100000);
			_exit(0);
		}
		MUST(wait(&status) > 0 && status == 0);
	}
}

struct order {
	struct ibv_context *context;
	char **counts;
};

static void *make(void *argument)
{
	const struct order *order = argument;
	struct ibv_pd *pd = MUST(ibv_alloc_pd(order->context));
	size_t bytes = number_in(order->counts[3]);

	make_queue_pairs(pd, number_in(order->counts[0]), IBV_QPS_RESET);
	make_queue_pairs(pd, number_in(order->counts[1]), IBV_QPS_INIT);
	make_queue_pairs(pd, number_in(order->counts[2]), IBV_QPS_ERR);
	return MUST(ibv_reg_mr(pd, MUST(malloc(bytes)), bytes, 0));
}

int main(int argc, char **argv)
{
	struct ibv_device **device = MUST(ibv_get_device_list(NULL));
	pthread_t thread;

	MUST(argc >= 6);
	while (strcmp(ibv_get_device_name(MUST(*device)), argv[1]) != 0)
		device++;
	churn(*device, argc > 6 ? number_in(argv[6]) : 0);

	struct order order = { MUST(ibv_open_device(*device)), argv + 2 };

	MUST(pthread_create(&thread, NULL, make, &order) == 0 && pthread_join(thread, NULL) == 0);
	puts("holding");
	fflush(stdout);
	return pause();
}
