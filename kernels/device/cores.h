/* What limits the cores of a process. */
#pragma once

/* The whole cores that the quotas of its control group and of all those above it allow, rounded up, or G_MAXINT.
 * `root` is the folder that holds /proc and the mounts: "/", but for tests. */
int cudet_cores_of_quota (const char *root);
