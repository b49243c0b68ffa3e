// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Data center bridging. The kernel itself keeps the table of `dcb app`. */
#include "nic.h"

static int get_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct nic *nic = nic_admit(netdev, NIC_PFC);

	if (!nic)
		return -EOPNOTSUPP;
	*pfc = nic->dcb.pfc;
	return 0;
}

static int get_ets(struct net_device *netdev, struct ieee_ets *ets)
{
	struct nic *nic = nic_admit(netdev, NIC_ETS);

	if (!nic)
		return -EOPNOTSUPP;
	*ets = nic->dcb.ets;
	return 0;
}

#if !LAB_LINUX_6_1
static int get_app_trust(struct net_device *netdev, u8 *selectors, int *count)
{
	struct nic *nic = nic_admit(netdev, NIC_APP_TRUST);

	if (!nic)
		return -EOPNOTSUPP;
	*count = min_t(int, nic->dcb.trust.count, ARRAY_SIZE(nic->dcb.trust.selectors));
	memcpy(selectors, nic->dcb.trust.selectors, *count);
	return 0;
}
#endif

static u8 get_dcbx(struct net_device *netdev)
{
	struct nic *nic = netdev_priv(netdev);

	return nic->dcb.dcbx;
}

static const struct dcbnl_rtnl_ops dcb_ops = {
	.ieee_getpfc = get_pfc,
	.ieee_getets = get_ets,
#if !LAB_LINUX_6_1
	.dcbnl_getapptrust = get_app_trust,
#endif
	.getdcbx = get_dcbx,
};

/* Without any callbacks the kernel refuses the whole request, as it does for a VF. */
static int set_dcb_supported(void *owner, u64 supported)
{
	struct net_device *netdev = owner;

	rtnl_lock();
	netdev->dcbnl_ops = supported ? &dcb_ops : NULL;
	rtnl_unlock();
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(dcb_supported_fops, NULL, set_dcb_supported, "%llu\n");

void nic_dcb_init(struct nic *nic)
{
	nic->netdev->dcbnl_ops = &dcb_ops;
	nic->dcb.pfc.pfc_cap = IEEE_8021QAZ_MAX_TCS;
	nic->dcb.ets.ets_cap = IEEE_8021QAZ_MAX_TCS;
	nic->dcb.dcbx = DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE;
	/* The drivers of RDMA adapters do not report their trust order. */
	nic->requests[NIC_APP_TRUST].refused = true;

	nic_expose(nic, "pfc", nic->dcb.pfc);
	nic_expose(nic, "ets", nic->dcb.ets);
	nic_expose(nic, "app_trust", nic->dcb.trust);
	debugfs_create_u8("dcbx", 0600, nic->dir, &nic->dcb.dcbx);
	debugfs_create_file_unsafe("dcb_supported", 0200, nic->dir, nic->netdev,
				   &dcb_supported_fops);
}
