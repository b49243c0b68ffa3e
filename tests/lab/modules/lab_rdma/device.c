// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Making and removing devices, and what they say about themselves. */
#include <linux/jhash.h>
#include <linux/netdevice.h>
#include <rdma/ib_mad.h>

#include "hca.h"

#define GID_TABLE_SIZE 8
#define LINK_LOCAL_PREFIX 0xfe80000000000000ULL

static struct dentry *root;
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	return strcmp(to_hca(ib)->link_layer, "InfiniBand") ? IB_LINK_LAYER_ETHERNET :
							      IB_LINK_LAYER_INFINIBAND;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	bool ethernet = get_link_layer(ib, port) == IB_LINK_LAYER_ETHERNET;

	immutable->core_cap_flags =
		ethernet ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP : RDMA_CORE_PORT_IBA_IB;
	immutable->gid_tbl_len = GID_TABLE_SIZE;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->sys_image_guid = ib->node_guid;
	return 0;
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	const struct hca_port *port = &to_hca(ib)->ports[number];

	attr->state = port->state;
	attr->phys_state = port->physical_state;
	attr->active_speed = port->speed;
	attr->active_width = port->width;
	attr->lid = port->lid;
	if (get_link_layer(ib, number) == IB_LINK_LAYER_INFINIBAND)
		attr->subnet_prefix = LINK_LOCAL_PREFIX;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = GID_TABLE_SIZE;
	return 0;
}

/* Only InfiniBand ports are asked: the kernel fills a RoCE table from the netdev's addresses. */
static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	if (index == 0) {
		gid->global.subnet_prefix = cpu_to_be64(LINK_LOCAL_PREFIX);
		gid->global.interface_id = cpu_to_be64(be64_to_cpu(ib->node_guid) + port - 1);
	}
	return 0;
}

static void get_dev_fw_str(struct ib_device *ib, char *text)
{
	strscpy(text, to_hca(ib)->firmware, IB_FW_VERSION_NAME_MAX);
}

/* No process can open the device, but the kernel moves none to a namespace without this. */
static void disassociate_ucontext(struct ib_ucontext *context)
{
}

static ssize_t board_id_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%s\n", to_hca(rdma_device_to_ibdev(device))->board);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *attributes[] = { &dev_attr_board_id.attr, NULL };
static const struct attribute_group attribute_group = { .attrs = attributes };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.device_group = &attribute_group,
	.disassociate_ucontext = disassociate_ucontext,
	.get_dev_fw_str = get_dev_fw_str,
	.get_link_layer = get_link_layer,
	.get_port_immutable = get_port_immutable,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_port = query_port,
};

/* A netdev cannot go while a port holds it. One that only changes namespace stays tied. */
static int on_netdev_event(struct notifier_block *watch, unsigned long event, void *info)
{
	struct hca *hca = container_of(watch, struct hca, netdev_watch);
	struct net_device *netdev = netdev_notifier_info_to_dev(info);

	if (event != NETDEV_UNREGISTER || netdev->reg_state == NETREG_REGISTERED)
		return NOTIFY_DONE;
	if (hca->tied == netdev) {
		ib_device_set_netdev(&hca->ib, NULL, 1);
		hca->tied = NULL;
	}
	return NOTIFY_OK;
}

static int tie_netdev(struct hca *hca)
{
	struct net_device *netdev;
	int error;

	if (!*hca->netdev_name)
		return 0;
	netdev = dev_get_by_name(&init_net, hca->netdev_name);
	if (!netdev)
		return -ENODEV;
	error = ib_device_set_netdev(&hca->ib, netdev, 1);
	dev_put(netdev);
	if (error)
		return error;
	hca->tied = netdev;
	hca->netdev_watch.notifier_call = on_netdev_event;
	return register_netdevice_notifier(&hca->netdev_watch);
}

/* A line of names with tabs between them, since a name may hold spaces. */
static int parse_names(struct hca_names *names, char *line)
{
	while (line && *line) {
		if (names->count == HCA_MAX_COUNTERS)
			return -E2BIG;
		names->descriptions[names->count++].name = strsep(&line, "\t");
	}
	return 0;
}

/* A line for each of the fields below, then the ports' counter names, then the device's. */
static int parse_description(struct hca *hca)
{
	const char *ports;
	const char **fields[] = {
		&hca->name,	   &ports,	   &hca->link_layer, &hca->pma, &hca->pci_address,
		&hca->netdev_name, &hca->firmware, &hca->board,
	};
	char *rest = hca->description;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		*fields[i] = strsep(&rest, "\n");
		if (!rest)
			return -EINVAL;
	}
	if (kstrtou32(ports, 10, &hca->ib.phys_port_cnt) ||
	    !in_range(hca->ib.phys_port_cnt, 1, HCA_MAX_PORTS))
		return -EINVAL;
	return parse_names(&hca->port_names, strsep(&rest, "\n")) ?:
		       parse_names(&hca->device_names, strsep(&rest, "\n"));
}

static void init_port(struct hca *hca, u32 number)
{
	struct hca_port *port = &hca->ports[number];
	char name[] = { '0' + number, '\0' };
	struct dentry *dir = debugfs_create_dir(name, hca->dir);

	hca_counters_init_port(port, dir);
	port->state = IB_PORT_ACTIVE;
	port->physical_state = IB_PORT_PHYS_STATE_LINK_UP;
	port->speed = IB_SPEED_NDR;
	port->width = IB_WIDTH_4X;
	debugfs_create_u32("state", 0600, dir, &port->state);
	debugfs_create_u32("physical_state", 0600, dir, &port->physical_state);
	debugfs_create_u32("speed", 0600, dir, &port->speed);
	debugfs_create_u32("width", 0600, dir, &port->width);
	debugfs_create_u32("lid", 0600, dir, &port->lid);
}

static int start(struct hca *hca)
{
	struct device *parent = lab_get_parent(hca->pci_address);

	if (IS_ERR(parent))
		return PTR_ERR(parent);
	hca->parent = parent;
	hca->dir = debugfs_create_dir(hca->name, root);
	if (IS_ERR(hca->dir))
		return PTR_ERR(hca->dir);

	hca->ib.dev.parent = parent;
	hca->ib.node_type = RDMA_NODE_IB_CA;
	/* From the name, so that a device made again is the same adapter, as after a reload. */
	hca->ib.node_guid =
		cpu_to_be64(2ULL << 56 | (u64)jhash(hca->name, strlen(hca->name), 0) << 8);
	ib_set_device_ops(&hca->ib, &device_ops);
	hca_counters_init(hca);
	for (u32 number = 0; number <= hca->ib.phys_port_cnt; number++)
		init_port(hca, number);
	return tie_netdev(hca) ?: ib_register_device(&hca->ib, hca->name, NULL);
}

static void free_device(struct hca *hca, bool registered)
{
	struct device *parent = hca->parent;
	char *description = hca->description;

	debugfs_remove(hca->dir);
	hca_release_readers(hca);
	if (hca->netdev_watch.notifier_call)
		unregister_netdevice_notifier(&hca->netdev_watch);
	if (registered)
		ib_unregister_device(&hca->ib);
	ib_dealloc_device(&hca->ib);
	put_device(parent);
	kfree(description);
}

static int create(void *owner, char *text, size_t size)
{
	struct hca *hca = ib_alloc_device(hca, ib);
	int error;

	if (!hca)
		return -ENOMEM;
	init_waitqueue_head(&hca->released);
	hca->description = kstrdup(text, GFP_KERNEL);

	guard(mutex)(&devices_lock);
	error = hca->description ? parse_description(hca) ?: start(hca) : -ENOMEM;
	if (error)
		free_device(hca, false);
	else
		list_add(&hca->node, &devices);
	return error;
}
LAB_DEFINE_COMMAND(create);

/* Takes the name given at creation, whatever the device is called since. */
static int destroy(void *owner, char *name, size_t size)
{
	struct hca *hca;

	guard(mutex)(&devices_lock);
	list_for_each_entry(hca, &devices, node) {
		if (sysfs_streq(hca->name, name)) {
			list_del(&hca->node);
			free_device(hca, true);
			return 0;
		}
	}
	return -ENODEV;
}
LAB_DEFINE_COMMAND(destroy);

static int __init lab_rdma_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("create", 0200, root, NULL, &create_fops);
	debugfs_create_file("destroy", 0200, root, NULL, &destroy_fops);
	return PTR_ERR_OR_ZERO(root);
}

static void __exit lab_rdma_exit(void)
{
	struct hca *hca, *next;

	list_for_each_entry_safe(hca, next, &devices, node)
		free_device(hca, true);
	debugfs_remove(root);
}

module_init(lab_rdma_init);
module_exit(lab_rdma_exit);
MODULE_DESCRIPTION("RDMA devices whose counters are set by a test");
MODULE_LICENSE("GPL");
