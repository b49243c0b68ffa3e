// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * Gives one PCI function what mlx5 gives its own and netdevsim cannot: a devlink instance on the
 * PCI bus, a reporter on each VF's port, a second instance on an auxiliary device, and hwmon.
 */
#include <linux/auxiliary_bus.h>
#include <linux/hwmon.h>
#include <net/devlink.h>

#include "lab.h"

#define VF_PORTS 128

struct instance {
	struct devlink_health_reporter *own, *of_port[VF_PORTS];
	struct devlink_port ports[VF_PORTS];
};

static char *address = "";
module_param(address, charp, 0);

static struct auxiliary_device child;
static struct instance *function, *ethernet;
static u32 millidegrees = 61500, commands;
static bool failing;

static int firmware_command(void)
{
	commands++;
	return failing ? -EIO : 0;
}

static int get_info(struct devlink *devlink, struct devlink_info_req *request,
		    struct netlink_ext_ack *extack)
{
#if LAB_LINUX_6_1
	/* Later kernels say this themselves. */
	if (devlink_info_driver_name_put(request, dev_driver_string(devlink_to_dev(devlink))))
		return -EMSGSIZE;
#endif
	return firmware_command()						     ?:
		       devlink_info_serial_number_put(request, "LAB0001")	     ?:
		       devlink_info_version_running_put(request, "fw", "28.39.1002") ?:
		       devlink_info_version_stored_put(request, "fw", "28.41.1000");
}

static int read_sensor(struct device *device, enum hwmon_sensor_types type, u32 attribute,
		       int channel, long *value)
{
	*value = attribute == hwmon_temp_crit ? 105000 : millidegrees;
	return firmware_command();
}

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attribute,
			  int channel)
{
	return 0444;
}

static const struct devlink_ops function_ops = { .info_get = get_info }, ethernet_ops = {};
static const struct devlink_health_reporter_ops fw = { .name = "fw" }, vnic = { .name = "vnic" },
						tx = { .name = "tx" };
static const struct hwmon_ops sensor_ops = { .is_visible = is_visible, .read = read_sensor };
static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(temp, HWMON_T_INPUT | HWMON_T_CRIT), NULL
};
static const struct hwmon_chip_info chip = { .ops = &sensor_ops, .info = channels };

static struct instance *add_instance(struct device *device, const struct devlink_ops *ops,
				     const struct devlink_health_reporter_ops *reporter, int ports)
{
	struct devlink *devlink = devlink_alloc(ops, sizeof(struct instance), device);
	struct instance *instance;

	if (!devlink)
		return NULL;
	instance = devlink_priv(devlink);
	devlink_register(devlink);
	for (int i = 0; i < ports; i++) {
		devlink_port_attrs_pci_vf_set(&instance->ports[i], 0, 0, i, false);
		if (devlink_port_register(devlink, &instance->ports[i], i))
			return NULL;
		devlink_port_type_ib_set(&instance->ports[i], NULL);
		instance->of_port[i] =
			devlink_port_health_reporter_create(&instance->ports[i], reporter, 0, NULL);
	}
	return instance;
}

/* Takes "fw", "tx", or the number of a VF's port. */
static int report(void *owner, char *name, size_t size)
{
	u32 port;

	if (sysfs_streq(name, "fw"))
		return devlink_health_report(function->own, name, NULL);
	if (sysfs_streq(name, "tx"))
		return devlink_health_report(ethernet->of_port[0], name, NULL);
	if (kstrtou32(name, 10, &port) || port >= VF_PORTS)
		return -EINVAL;
	return devlink_health_report(function->of_port[port], name, NULL);
}
LAB_DEFINE_COMMAND(report);

static void release_child(struct device *device)
{
}

/* It stays until the machine stops, and a test that cannot load it fails, so nothing is undone. */
static int __init lab_firmware_init(void)
{
	struct device *parent = lab_get_parent(address);
	struct dentry *dir;

	if (IS_ERR_OR_NULL(parent))
		return -ENODEV;
	child.name = "eth";
	child.dev.parent = parent;
	child.dev.release = release_child;
	if (auxiliary_device_init(&child) || __auxiliary_device_add(&child, "mlx5_core"))
		return -EIO;

	function = add_instance(parent, &function_ops, &vnic, VF_PORTS);
	ethernet = add_instance(&child.dev, &ethernet_ops, &tx, 1);
	if (!function || !ethernet)
		return -ENOMEM;
	function->own = devlink_health_reporter_create(priv_to_devlink(function), &fw, 0, NULL);

	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("report", 0200, dir, NULL, &report_fops);
	debugfs_create_u32("millidegrees", 0600, dir, &millidegrees);
	debugfs_create_u32("commands", 0600, dir, &commands);
	debugfs_create_bool("failing", 0600, dir, &failing);
	return PTR_ERR_OR_ZERO(hwmon_device_register_with_info(parent, "lab", NULL, &chip, NULL));
}

module_init(lab_firmware_init);
MODULE_DESCRIPTION("devlink and hwmon for a PCI function");
MODULE_LICENSE("GPL");
