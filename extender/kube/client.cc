#include "extender/kube/client.h"
