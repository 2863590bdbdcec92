#include "analyze/command.h"
#include "common/program.h"

int main(int argc, char **argv)
{
	program_start();
	return analyze_command(argc, argv);
}
