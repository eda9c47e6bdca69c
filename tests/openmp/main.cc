#include <cstdio>

#include "scenarios.h"

int main(int argc, char** argv) {
  Scenarios all = construct_scenarios();
  all.merge(fault_scenarios());
  all.merge(graph_scenarios());
  const auto found = argc == 2 ? all.find(argv[1]) : all.end();
  if (found == all.end()) return 2;
  found->second();
}
