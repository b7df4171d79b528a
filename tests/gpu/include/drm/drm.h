// <linux/kfd_ioctl.h> includes this header, which Debian 12 lacks, only for the integer types.
#include <linux/types.h>
