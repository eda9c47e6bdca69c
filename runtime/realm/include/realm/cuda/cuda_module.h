// Empty: Realm's CUDA module is not offered. Clients include this file even when REALM_USE_CUDA is undefined.
#pragma once

#include <realm.h>
