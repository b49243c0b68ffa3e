// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * Logs what is written to /sys/module/lab_log/parameters/say as a driver would. What is written
 * to /dev/kmsg never gets the kernel's facility.
 */
#include <linux/module.h>

static int say(const char *text, const struct kernel_param *parameter)
{
	pr_info("%s", text);
	return 0;
}

module_param_call(say, say, NULL, NULL, 0200);
MODULE_DESCRIPTION("Messages of the kernel's own facility");
MODULE_LICENSE("GPL");
