// Empty: Realm's HIP module is not offered. Clients include this file even when REALM_USE_HIP is undefined.
#pragma once

#include <realm.h>
