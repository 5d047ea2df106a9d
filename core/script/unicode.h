/* What Unicode says of the characters in a name or a table, and of the numbers in a language. scripts/unicode.c writes
 * the tables from ICU when Moonwire is built, so that a server, or a game that embeds one, needs none of ICU's 30 MB.
 */
#pragma once

#include <lua.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { MW_CHARACTER_PLAIN, MW_CHARACTER_MARK, MW_CHARACTER_UNFIT } mw_character_kind;

/* Both tables are in the order of `point`, and start at 0. */
typedef struct {
    uint32_t point;
    uint32_t values[2];
} mw_unicode_row;

/* Where each run of like characters starts, their kind, and how many of a terminal's cells each takes. */
extern const mw_unicode_row mw_unicode_kinds[];
extern const size_t mw_unicode_kind_count;

/* For a character that looks like others: where in `mw_unicode_texts` their common form is; with case, and without. */
extern const mw_unicode_row mw_unicode_likenesses[];
extern const size_t mw_unicode_likeness_count;
extern const unsigned char mw_unicode_texts[];

/* A language is named as ICU names it, such as "pt_PT". These tables end with a row of NULLs. */
typedef struct {
    const char *language, *text;
} mw_language_row;

/* CLDR's rules for choosing a plural form. */
extern const mw_language_row mw_plural_rules[];
/* Only the languages whose separator is not their parent's. The root's is a full stop. */
extern const mw_language_row mw_decimal_separators[];

/* The module `moonwire.unicode`, which lua/types/unicode.lua describes. */
int luaopen_moonwire_unicode(lua_State *L);
