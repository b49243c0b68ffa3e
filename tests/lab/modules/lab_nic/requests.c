// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Counting, delaying and refusing each kind of request. */
#include <linux/delay.h>

#include "nic.h"

static const char *const request_names[NIC_REQUEST_KINDS] = {
	[NIC_DRIVER_INFO] = "driver_info",
	[NIC_LINK_SETTINGS] = "link_settings",
	[NIC_LINK_STATE] = "link_state",
	[NIC_LINK_STATISTICS] = "link_statistics",
	[NIC_FEC] = "fec",
	[NIC_FEC_STATISTICS] = "fec_statistics",
	[NIC_PAUSE] = "pause",
	[NIC_PAUSE_STATISTICS] = "pause_statistics",
	[NIC_MAC_STATISTICS] = "mac_statistics",
	[NIC_PHY_STATISTICS] = "phy_statistics",
	[NIC_CONTROL_STATISTICS] = "control_statistics",
	[NIC_STATISTICS_COUNT] = "statistics_count",
	[NIC_STATISTICS_NAMES] = "statistics_names",
	[NIC_STATISTICS] = "statistics",
	[NIC_MODULE_INFO] = "module_info",
	[NIC_MODULE_EEPROM] = "module_eeprom",
	[NIC_MODULE_PAGE] = "module_page",
	[NIC_PFC] = "pfc",
	[NIC_ETS] = "ets",
	[NIC_APP_TRUST] = "app_trust",
};

struct nic *nic_admit(struct net_device *netdev, enum nic_request_kind kind)
{
	struct nic *nic = netdev_priv(netdev);
	struct nic_request *request = &nic->requests[kind];

	request->count++;
	if (request->delay_ms)
		msleep(request->delay_ms);
	return request->refused ? NULL : nic;
}

static int set_refused(void *owner, u64 refused)
{
	struct nic_request *request = owner;
	struct nic *nic = request->nic;

	rtnl_lock();
	request->refused = refused;
	/* This callback returns nothing, so only its absence can say EOPNOTSUPP. */
	nic->ethtool_ops.get_pauseparam =
		nic->requests[NIC_PAUSE].refused ? NULL : nic_get_pauseparam;
	rtnl_unlock();
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(refused_fops, NULL, set_refused, "%llu\n");

static int counts_show(struct seq_file *file, void *unused)
{
	struct nic *nic = file->private;

	for (int kind = 0; kind < NIC_REQUEST_KINDS; kind++)
		seq_printf(file, "%s %llu\n", request_names[kind], nic->requests[kind].count);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(counts);

void nic_requests_init(struct nic *nic)
{
	struct dentry *requests = debugfs_create_dir("requests", nic->dir);

	debugfs_create_file("counts", 0400, requests, nic, &counts_fops);
	for (int kind = 0; kind < NIC_REQUEST_KINDS; kind++) {
		struct dentry *dir = debugfs_create_dir(request_names[kind], requests);
		struct nic_request *request = &nic->requests[kind];

		request->nic = nic;
		debugfs_create_u32("delay_ms", 0600, dir, &request->delay_ms);
		debugfs_create_file_unsafe("refused", 0200, dir, request, &refused_fops);
	}
}
