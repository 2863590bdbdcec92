/* Names that the page's rows refer to by number, so that each is stored once. */
#pragma once

#include "common/dict.h"
#include "common/view/view.h"

#define NOT_IN_GLOSSARY (-1)

/* Start from the room, in bytes. */
struct glossary {
	size_t room;
	struct dict names;
};

/* NOT_IN_GLOSSARY for a new name that finds no room. */
int glossary_number(struct glossary *glossary, const char *name);
void glossary_show(const struct glossary *glossary, struct view *view);
void glossary_free(struct glossary *glossary);
