// Clients include this whether or not REALM_USE_CUDA is defined. It never is, so there is no module.
#pragma once

#include <realm.h>
