/* Prints the tables that core/script/unicode.h declares. */
#include "script/unicode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/uloc.h>
#include <unicode/unorm2.h>
#include <unicode/unum.h>
#include <unicode/ures.h>
#include <unicode/uspoof.h>
#include <unicode/ustring.h>

#define ROOM 256
#define SOFT_HYPHEN 0xAD
#define BRAILLE_BLANK 0x2800
#define FIRST_TAG 0xE0020 /* tags spell out the flags of regions */
#define LAST_TAG 0xE007F

static UErrorCode status;
static USpoofChecker *checker;
static char texts[1 << 20];
static size_t texts_size = 1; /* they start with an empty one */

static mw_character_kind kind_of(UChar32 point) {
    uint32_t category = U_GET_GC_MASK(point);
    bool shapes = u_hasBinaryProperty(point, UCHAR_JOIN_CONTROL) ||
                  u_hasBinaryProperty(point, UCHAR_VARIATION_SELECTOR) || (point >= FIRST_TAG && point <= LAST_TAG);
    bool invisible = u_hasBinaryProperty(point, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) || point == BRAILLE_BLANK;
    if (category & (U_GC_CN_MASK | U_GC_CO_MASK | U_GC_CS_MASK | U_GC_CC_MASK) || (invisible && !shapes))
        return MW_CHARACTER_UNFIT;
    return category & U_GC_M_MASK ? MW_CHARACTER_MARK : MW_CHARACTER_PLAIN;
}

/* As wcwidth has it. The vowels and final consonants of Hangul join the syllable that they follow. */
static int width_of(UChar32 point) {
    int32_t width = u_getIntPropertyValue(point, UCHAR_EAST_ASIAN_WIDTH);
    int32_t jamo = u_getIntPropertyValue(point, UCHAR_HANGUL_SYLLABLE_TYPE);
    if (U_GET_GC_MASK(point) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) return point == SOFT_HYPHEN;
    if (jamo == U_HST_VOWEL_JAMO || jamo == U_HST_TRAILING_JAMO) return 0;
    return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

/* A character's skeleton may be a capital or a compatibility form, so this goes round until it has settled. */
static void liken(UChar32 point, const UNormalizer2 *form, char *out) {
    UChar text[ROOM], normal[ROOM];
    int32_t size = 0;
    u_strFromUTF32(text, ROOM, &size, u_isUWhiteSpace(point) ? &(UChar32){' '} : &point, 1, &status);
    if (u_hasBinaryProperty(point, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) size = 0;
    for (int round = 0; round < 3; round++) {
        size = unorm2_normalize(form, text, size, normal, ROOM, &status);
        size = uspoof_getSkeleton(checker, 0, normal, size, text, ROOM, &status);
    }
    u_strToUTF8(out, ROOM, NULL, text, size, &status);
}

static size_t keep(const char *text) {
    size_t size = strlen(text) + 1;
    if (texts_size + size > sizeof texts) abort();
    memcpy(texts + texts_size, text, size);
    texts_size += size;
    return texts_size - size;
}

static void print_likeness(UChar32 point) {
    char same[U8_MAX_LENGTH + 1] = "", look[ROOM], folded[ROOM];
    int32_t size = 0;
    U8_APPEND_UNSAFE((uint8_t *)same, size, (uint32_t)point);
    liken(point, unorm2_getNFKCInstance(&status), look);
    liken(point, unorm2_getNFKCCasefoldInstance(&status), folded);
    if (U_FAILURE(status)) abort();
    if (strcmp(same, look) == 0 && strcmp(same, folded) == 0) return;
    size_t at = keep(look);
    (void)printf("{%d, {%zu, %zu}},\n", point, at, strcmp(look, folded) == 0 ? at : keep(folded));
}

/* Prints CLDR's plural rules for each language, as "one: i = 1 and v = 0 @integer 1;other: @integer 0, 2~16;". */
static void print_plural_rules(void) {
    UResourceBundle *plurals = ures_openDirect(NULL, "plurals", &status);
    UResourceBundle *languages = ures_getByKey(plurals, "locales", NULL, &status);
    UResourceBundle *sets = ures_getByKey(plurals, "rules", NULL, &status), *set = NULL, *item = NULL;
    char text[4 * ROOM];
    while (U_SUCCESS(status) && ures_hasNext(languages)) {
        item = ures_getNextResource(languages, item, &status);
        (void)printf("{\"%s\", \"", ures_getKey(item));
        const char *name = ures_getUTF8String(item, text, &(int32_t){sizeof text}, true, &status);
        set = ures_getByKey(sets, name, set, &status);
        while (U_SUCCESS(status) && ures_hasNext(set)) {
            item = ures_getNextResource(set, item, &status);
            const char *rule = ures_getUTF8String(item, text, &(int32_t){sizeof text}, true, &status);
            (void)printf("%s: %s;", ures_getKey(item), rule);
        }
        (void)puts("\"},");
    }
    if (U_FAILURE(status)) abort();
    UResourceBundle *opened[] = {item, set, sets, languages, plurals};
    for (size_t i = 0; i < sizeof opened / sizeof(UResourceBundle *); i++) ures_close(opened[i]);
}

/* Finds the decimal separator that a language uses with the digits 0 to 9. */
static void find_separator(const char *language, char *out) {
    char name[ROOM];
    UChar symbol[ROOM];
    (void)snprintf(name, sizeof name, "%s@numbers=latn", *language ? language : "root");
    UNumberFormat *format = unum_open(UNUM_DECIMAL, NULL, 0, name, NULL, &status);
    int32_t size = unum_getSymbol(format, UNUM_DECIMAL_SEPARATOR_SYMBOL, symbol, ROOM, &status);
    u_strToUTF8(out, ROOM, NULL, symbol, size, &status);
    if (U_FAILURE(status)) abort();
    unum_close(format);
}

static void print_separators(void) {
    for (int32_t i = 0; i < uloc_countAvailable(); i++) {
        char parent[ROOM], own[ROOM], inherited[ROOM];
        uloc_getParent(uloc_getAvailable(i), parent, ROOM, &status);
        find_separator(uloc_getAvailable(i), own);
        find_separator(parent, inherited);
        if (strcmp(own, inherited) != 0) (void)printf("{\"%s\", \"%s\"},\n", uloc_getAvailable(i), own);
    }
}

int main(void) {
    checker = uspoof_open(&status);
    (void)puts("#include \"script/unicode.h\"\nconst mw_unicode_row mw_unicode_kinds[] = {");
    for (UChar32 point = 0; point <= UCHAR_MAX_VALUE; point++) {
        if (point && kind_of(point) == kind_of(point - 1) && width_of(point) == width_of(point - 1)) continue;
        (void)printf("{%d, {%d, %d}},\n", point, (int)kind_of(point), width_of(point));
    }
    (void)puts("};\nconst size_t mw_unicode_kind_count = sizeof mw_unicode_kinds / sizeof(mw_unicode_row);");
    (void)puts("const mw_unicode_row mw_unicode_likenesses[] = {{0, {0, 0}},");
    for (UChar32 point = 0; point <= UCHAR_MAX_VALUE; point++) {
        if (kind_of(point) != MW_CHARACTER_UNFIT) print_likeness(point);
    }
    (void)puts("};\nconst size_t mw_unicode_likeness_count = sizeof mw_unicode_likenesses / sizeof(mw_unicode_row);");
    (void)puts("const unsigned char mw_unicode_texts[] = {");
    for (size_t i = 0; i < texts_size; i++) (void)printf(texts[i] ? "%d," : "%d,\n", (unsigned char)texts[i]);
    uspoof_close(checker);
    (void)puts("};\nconst mw_language_row mw_plural_rules[] = {");
    print_plural_rules();
    (void)puts("{0}};\nconst mw_language_row mw_decimal_separators[] = {");
    print_separators();
    return puts("{0}};") < 0;
}
