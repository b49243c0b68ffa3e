// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* The driver's own counters, those of `ethtool -S`. */
#include "nic.h"

struct nic_statistic {
	char name[ETH_GSTRING_LEN]; /* Without a NUL if it fills the field, as in real drivers. */
	u64 value;
};

static int get_sset_count(struct net_device *netdev, int set)
{
	struct nic *nic = set == ETH_SS_STATS ? nic_admit(netdev, NIC_STATISTICS_COUNT) : NULL;

	if (!nic)
		return -EOPNOTSUPP;
	nic->statistics.asked = true;
	return nic->statistics.shown.count;
}

static void get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	struct nic *nic = nic_admit(netdev, NIC_STATISTICS_NAMES);

	for (size_t i = 0; nic && i < nic->statistics.shown.count; i++)
		memcpy(names + i * ETH_GSTRING_LEN, nic->statistics.shown.rows[i].name,
		       ETH_GSTRING_LEN);
}

static void get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct nic *nic = nic_admit(netdev, NIC_STATISTICS);

	for (size_t i = 0; nic && i < nic->statistics.shown.count; i++)
		values[i] = nic->statistics.shown.rows[i].value;
}

/* Within one request the kernel relies on the size that it was told, so it changes only after. */
static void end_request(struct net_device *netdev)
{
	struct nic *nic = netdev_priv(netdev);
	struct nic_statistics *statistics = &nic->statistics;

	if (statistics->asked && statistics->swap_after && !--statistics->swap_after) {
		swap(statistics->shown, statistics->next);
		statistics->swap_after = statistics->swap_every;
	}
	statistics->asked = false;
}

/* An array of struct nic_statistic. */
static int replace_table(void *owner, char *data, size_t size)
{
	struct nic_table *table = owner;
	struct nic_statistic *rows;

	if (size % sizeof(*rows))
		return -EINVAL;
	rows = kvmemdup(data, size, GFP_KERNEL);
	if (!rows)
		return -ENOMEM;
	rtnl_lock();
	swap(table->rows, rows);
	table->count = size / sizeof(*rows);
	rtnl_unlock();
	kvfree(rows);
	return 0;
}
LAB_DEFINE_COMMAND(replace_table);

void nic_statistics_init(struct nic *nic)
{
	struct dentry *dir = debugfs_create_dir("statistics", nic->dir);
	struct nic_statistics *statistics = &nic->statistics;

	nic->ethtool_ops.get_sset_count = get_sset_count;
	nic->ethtool_ops.get_strings = get_strings;
	nic->ethtool_ops.get_ethtool_stats = get_ethtool_stats;
	nic->ethtool_ops.complete = end_request;

	debugfs_create_file("shown", 0200, dir, &statistics->shown, &replace_table_fops);
	debugfs_create_file("next", 0200, dir, &statistics->next, &replace_table_fops);
	debugfs_create_u32("swap_after", 0600, dir, &statistics->swap_after);
	debugfs_create_u32("swap_every", 0600, dir, &statistics->swap_every);
}
