/* One run of blktape-analyze. */
#pragma once

/* Returns the exit status. Exits after --help and on a usage error. */
int analyze_command(int argc, char **argv);
