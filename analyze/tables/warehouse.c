#include "analyze/tables/warehouse.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <time.h>
#include <xxhash.h>
#include <zlib.h>

#include "common/outfile.h"
#include "common/view/formats.h"

/* Engines read no name that begins with a dot. */
#define DRAFTS ".unfinished"

/* Another recording may cover a longer time without rows. */
#define LONGEST_GAP (600 * NS_PER_S)

/* Two recordings of one second differ a little in their clocks. */
#define CLOCK_SLACK_SHARE 100

/* And two recorders see one event at slightly different times. */
#define RECORDERS_APART (100 * NS_PER_US)

struct shelf {
	span_vec covered; /* apart, and in order */
	char *prefix;	  /* of its files' paths */
	enum table_name table;
	gzFile file;
	size_t draft;
	struct span span;
};

/* As Hive escapes a value. */
static void append_escaped(byte_vec *path, const char *text)
{
	for (const char *at = text; *at; at++)
		bytes_printf(path,
			     isalnum((unsigned char)*at) || (at > text && strchr("._-", *at))
				     ? "%c"
				     : "%%%02X",
			     (unsigned char)*at);
}

static char *partition_of(const char *host, uint64_t day)
{
	byte_vec path = { 0 };
	char date[32];

	strftime(date, sizeof(date), "%F",
		 gmtime(&(time_t){ (time_t)(day * (NS_PER_DAY / NS_PER_S)) }));
	bytes_printf(&path, "host=");
	append_escaped(&path, host);
	bytes_printf(&path, "/day=%s", date);
	return (char *)path.at;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static void read_coverage(struct shelf *shelf, const char *recording)
{
	const char *name = strrchr(shelf->prefix, '/') + 1;
	scoped_free char *folder = allocated(strndup(shelf->prefix, name - shelf->prefix));
	DIR *listing = opendir(folder);
	size_t kept = 0;

	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		char *end;

		if (!starts_with(entry->d_name, name))
			continue;

		uint64_t start = strtoull(entry->d_name + strlen(name), &end, 10);
		uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : 0;
		uint64_t slack = shelf->table == TABLE_LEDGER || shelf->table == TABLE_DEVICES ||
						 starts_with(end, recording)
					 ? 0
					 : RECORDERS_APART;
		if (last)
			*vec_add(&shelf->covered) =
				(struct span){ sub_saturating(start, slack),
					       add_saturating(MAX(start, last), slack) };
	}
	if (listing)
		closedir(listing);
	vec_sort(&shelf->covered, by_start);
	vec_for_each(span, &shelf->covered)
		if (kept && span->start <= shelf->covered.at[kept - 1].end)
			shelf->covered.at[kept - 1].end =
				MAX(shelf->covered.at[kept - 1].end, span->end);
		else
			shelf->covered.at[kept++] = *span;
	shelf->covered.count = kept;
}

static struct shelf *shelf_of(struct warehouse *warehouse, enum table_name table,
			      const char *device, uint64_t day)
{
	warehouse->line.count = 0;
	bytes_append(&warehouse->line, (uint64_t[]){ day * TABLE_COUNT + table }, sizeof(uint64_t));
	bytes_append(&warehouse->line, device, strlen(device));

	struct shelf *shelf =
		dict_slot(&warehouse->shelves, warehouse->line.at, warehouse->line.count);
	if (shelf->prefix)
		return shelf;

	scoped_free char *partition = partition_of(warehouse->host, day);
	byte_vec prefix = { 0 };
	bytes_printf(&prefix, "%s/%s/%s/", warehouse->folder, schemas[table].name, partition);
	append_escaped(&prefix, device);
	bytes_printf(&prefix, "+");
	shelf->prefix = allocated(prefix.at);
	shelf->table = table;
	read_coverage(shelf, warehouse->recording.text);
	return shelf;
}

/* The first span that ends at that time or later, or NULL. */
static const struct span *coverage_from(const struct shelf *shelf, uint64_t time)
{
	size_t low = vec_count_leading(span, &shelf->covered, span->end < time);

	return low < shelf->covered.count ? &shelf->covered.at[low] : NULL;
}

static bool is_covered(const struct shelf *shelf, struct span span)
{
	uint64_t slack = (span_length(span) + CLOCK_SLACK_SHARE - 1) / CLOCK_SLACK_SHARE;
	const struct span *next = coverage_from(shelf, span.start + slack);

	return next && next->start <= span.end - slack;
}

uint64_t warehouse_next_edge(struct warehouse *warehouse, const char *device, uint64_t after)
{
	const struct span *next = coverage_from(
		shelf_of(warehouse, TABLE_LEDGER, device, after / NS_PER_DAY), after + 1);

	return !next ? UINT64_MAX : next->start > after ? next->start : next->end;
}

static void fail_to_write(struct warehouse *warehouse)
{
	if (!warehouse->result)
		warehouse->result =
			fail_errno(&warehouse->err, "cannot write in %s", warehouse->folder);
}

static void open_file(struct warehouse *warehouse, struct shelf *shelf, struct span span)
{
	const struct table_schema *schema = &schemas[shelf->table];
	char *path =
		alloc_printf("%s/" DRAFTS "/%" PRIu64, warehouse->folder, warehouse->drafts_made++);

	shelf->draft = warehouse->drafts.count;
	shelf->span = span;
	*vec_add(&warehouse->drafts) = path;
	*vec_add(&warehouse->final_names) = NULL;
	shelf->file = gzopen(path, "wbe3");
	if (!shelf->file)
		fail_to_write(warehouse);
	for (size_t i = 0; shelf->file && i < schema->count; i++)
		gzprintf(shelf->file, "%s%c", schema->columns[i].key,
			 i + 1 < schema->count ? ',' : '\n');
}

static void close_file(struct warehouse *warehouse, struct shelf *shelf)
{
	if (!shelf->file)
		return;
	if (gzclose(shelf->file) != Z_OK)
		fail_to_write(warehouse);
	shelf->file = NULL;
	warehouse->final_names.at[shelf->draft] =
		alloc_printf("%s%" PRIu64 "-%" PRIu64 "%s.csv.gz", shelf->prefix, shelf->span.start,
			     shelf->span.end, warehouse->recording.text);
}

void warehouse_add(struct warehouse *warehouse, enum table_name table, const char *device,
		   struct span span, const struct cell *cells)
{
	uint64_t day = (span.end - (span.end > span.start)) / NS_PER_DAY;
	struct shelf *shelf = shelf_of(warehouse, table, device, day);

	if (is_covered(shelf, span)) {
		warehouse->known[table]++;
		return;
	}
	if (span.start > add_saturating(shelf->span.end, LONGEST_GAP) ||
	    (span.start > shelf->span.end &&
	     coverage_from(shelf, shelf->span.end + 1) != coverage_from(shelf, span.end)))
		close_file(warehouse, shelf);
	if (!shelf->file && !warehouse->result)
		open_file(warehouse, shelf, span);
	if (warehouse->result)
		return;
	if (!warehouse->first_partition)
		warehouse->first_partition = partition_of(warehouse->host, day);
	shelf->span =
		(struct span){ MIN(shelf->span.start, span.start), MAX(shelf->span.end, span.end) };
	warehouse->line.count = 0;
	csv_append_row(&warehouse->line, schemas[table].columns, cells, schemas[table].count);
	*vec_add(&warehouse->line) = '\n';
	if (!gzwrite(shelf->file, warehouse->line.at, warehouse->line.count))
		fail_to_write(warehouse);
	warehouse->written[table]++;
}

void warehouse_break(struct warehouse *warehouse, enum table_name table)
{
	dict_for_each(entry, &warehouse->shelves)
		if (((struct shelf *)dict_value(entry))->table == table)
			close_file(warehouse, dict_value(entry));
}

static void make_folders_for(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0777);
	}
}

static void clear_shelves(struct warehouse *warehouse)
{
	dict_for_each(entry, &warehouse->shelves) {
		struct shelf *shelf = dict_value(entry);

		close_file(warehouse, shelf);
		vec_free(&shelf->covered);
		free(shelf->prefix);
	}
	dict_free(&warehouse->shelves);
}

void warehouse_begin(struct warehouse *warehouse, const char *host, const char *recording)
{
	snprintf(warehouse->recording.text, sizeof(warehouse->recording.text), "-%08x",
		 XXH32(recording, strlen(recording), 0));
	free(warehouse->host);
	warehouse->host = alloc_string(host);
}

int warehouse_commit(struct warehouse *warehouse, struct error *err)
{
	clear_shelves(warehouse);
	for (size_t i = 0; i < warehouse->drafts.count && !warehouse->result; i++) {
		scoped_fd int fd = open(warehouse->drafts.at[i], O_RDONLY | O_CLOEXEC);

		make_folders_for(warehouse->final_names.at[i]);
		if (fsync(fd) || rename(warehouse->drafts.at[i], warehouse->final_names.at[i]))
			fail_to_write(warehouse);
	}
	strings_free(&warehouse->drafts);
	strings_free(&warehouse->final_names);
	*err = warehouse->err;
	return warehouse->result;
}

static void remove_drafts(const struct warehouse *warehouse)
{
	int fd = openat(warehouse->lock, DRAFTS, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	for (struct dirent *entry; listing && (entry = readdir(listing));)
		unlinkat(fd, entry->d_name, 0);
	if (listing)
		closedir(listing);
	unlinkat(warehouse->lock, DRAFTS, AT_REMOVEDIR);
}

int warehouse_open(struct warehouse *warehouse, const char *folder, struct error *err)
{
	/* Its names are as private as a trace's. Whoever wants otherwise makes the folder first. */
	mkdir(folder, 0700);
	warehouse->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (warehouse->lock < 0)
		return fail_errno(err, "cannot open the folder %s", folder);
	warehouse->folder = alloc_string(folder);
	warehouse->shelves.value_size = sizeof(struct shelf);
	/* Another export into it finishes first. */
	flock(warehouse->lock, LOCK_EX);
	remove_drafts(warehouse);
	return mkdirat(warehouse->lock, DRAFTS, 0777)
		       ? fail_errno(err, "cannot write in %s", folder)
		       : 0;
}

static bool has_files(const struct warehouse *warehouse, enum table_name table)
{
	return !faccessat(warehouse->lock, schemas[table].name, F_OK, 0);
}

static int write_statements(const struct warehouse *warehouse, const char *engine,
			    void (*write)(FILE *out), struct error *err)
{
	scoped(outfiles_free) struct outfiles files = { .is_atomic = true };
	scoped_free char *path = alloc_printf("%s/%s.sql", warehouse->folder, engine);
	FILE *out;

	/* Its owner may have changed the paths. */
	if (!access(path, F_OK))
		return 0;
	TRY(outfiles_create(&files, path, &out, err));
	write(out);
	return outfiles_commit(&files, err);
}

/* An engine refuses a table without any file. */
int warehouse_finish(struct warehouse *warehouse, struct error *err)
{
	for (enum table_name table = 0; table < TABLE_COUNT && warehouse->first_partition;
	     table++) {
		scoped_free char *prefix =
			alloc_printf("%s/%s/%s/empty+", warehouse->folder, schemas[table].name,
				     warehouse->first_partition);
		struct shelf shelf = { .prefix = prefix, table };

		if (has_files(warehouse, table))
			continue;
		open_file(warehouse, &shelf, (struct span){ 0 });
		close_file(warehouse, &shelf);
	}
	TRY(warehouse_commit(warehouse, err));
	TRY(write_statements(warehouse, "duckdb", schema_for_duckdb, err));
	return write_statements(warehouse, "spark", schema_for_spark, err);
}

void warehouse_close(struct warehouse *warehouse)
{
	if (!warehouse->folder)
		return;
	clear_shelves(warehouse);
	remove_drafts(warehouse);
	close(warehouse->lock);
	strings_free(&warehouse->drafts);
	strings_free(&warehouse->final_names);
	bytes_free(&warehouse->line);
	free(warehouse->folder);
	free(warehouse->host);
	free(warehouse->first_partition);
}
