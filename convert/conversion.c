#include "convert/conversion.h"

#include "format/reading/locate.h"

int conversion_claim_base(struct conversion *conversion, const char *base, bool classic,
			  struct error *err)
{
	scoped(strings_free) string_vec existing = { 0 };

	locate_existing(base, classic ? CONTENT_CLASSIC : CONTENT_NATIVE, &existing);
	vec_for_each(path, &existing)
		TRY(outfiles_supersede(&conversion->files, *path, err));
	return 0;
}
