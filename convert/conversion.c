#include "convert/conversion.h"

#include "format/reading/candidates.h"
#include "format/reading/identity.h"
#include "format/reading/replacing.h"

int conversion_claim_base(struct conversion *conversion, const char *base, bool classic,
			  struct error *err)
{
	scoped(strings_free) string_vec existing = { 0 };
	scoped(candidates_free) struct candidates namesakes = { 0 };

	replacing_find(base, classic ? CONTENT_CLASSIC : CONTENT_NATIVE, &existing);
	vec_for_each(path, &existing)
		TRY(outfiles_supersede(&conversion->files, *path, err));
	/* Nothing in blktrace's files would tell a reader that these are of another trace. */
	candidates_find_members(base, CONTENT_CLASSIC, &namesakes);
	vec_for_each(path, &namesakes.ranked[RANK_CLASSIC_MEMBER]) {
		scoped_free char *plain = name_without_packer(*path);

		if (classic && strcmp(plain, *path) != 0)
			TRY(replacing_check(*path, &existing, err));
	}
	return 0;
}

int conversion_create_member(struct conversion *conversion, const char *path, FILE **file,
			     struct error *err)
{
	static const string_vec none;
	bool fits = identity_fits_name(identity_of_file(path), member_name_parse(path));

	/* A link would lead the new content into a file that may be anything. */
	TRY(replacing_check(path, fits ? &conversion->files.superseded : &none, err));
	return outfiles_create(&conversion->files, path, file, err);
}
