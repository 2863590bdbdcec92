#include "common/json.h"

#include <json-c/json_object.h>

#include "common/text.h"

void json_append_text(byte_vec *out, const char *text)
{
	if (text_is_plain(text) && !strpbrk(text, "\"\\")) {
		bytes_append(out, "\"", 1);
		bytes_append(out, text, strlen(text));
		bytes_append(out, "\"", 1);
		return;
	}

	scoped_free char *unicode = text_unicode(text);
	struct json_object *string = allocated(json_object_new_string(unicode));
	size_t size;
	const char *quoted =
		json_object_to_json_string_length(string, JSON_C_TO_STRING_NOSLASHESCAPE, &size);
	bytes_append(out, quoted, size);
	json_object_put(string);
}
