/* A backtracking matcher. Throughout, `at` is an offset in the subject, and `step` is one in the pattern. */
#include "vm/matcher.h"

#include <ctype.h>
#include <string.h>

#include "vm/budget.h"

#define MAX_DEPTH 200

/* 0 past the end, as in the strings that Lua's own matcher reads. */
static int byte_at(mw_bytes bytes, size_t offset) {
    return offset < bytes.size ? bytes.data[offset] : 0;
}

static bool in_class(int byte, int letter) {
    static const char letters[] = "acdglpsuwx";
    static int (*const tests[])(int) = {isalpha, iscntrl, isdigit, isgraph, islower,
                                        ispunct, isspace, isupper, isalnum, isxdigit};
    const char *found = letter ? strchr(letters, tolower(letter)) : NULL;
    if (tolower(letter) == 'z') return (byte == 0) == (letter == 'z');
    if (!found) return byte == letter;
    return (tests[found - letters](byte) != 0) == (*found == letter);
}

/* `step` is at the set's "[", and `end` just past its "]". */
static bool in_set(const mw_matcher *self, int byte, size_t step, size_t end) {
    const uint8_t *set = self->pattern.data;
    bool negated = set[step + 1] == '^';
    mw_budget_step(self->L, end - step);
    for (step += 1U + negated; step < end - 1; step++) {
        bool member = set[step] == byte;
        if (set[step] == '%') {
            member = in_class(byte, set[++step]);
        } else if (set[step + 1] == '-' && step + 2 < end - 1) {
            member = byte >= set[step] && byte <= set[step + 2];
            step += 2;
        }
        if (member) return !negated;
    }
    return negated;
}

/* Where the single-character item that starts at `step` ends. */
static size_t item_end(const mw_matcher *self, size_t step) {
    mw_bytes pattern = self->pattern;
    int first = pattern.data[step++];
    if (first == '%' && step == pattern.size) mw_raise(self->L, "malformed pattern (ends with '%%')");
    if (first != '[') return step + (first == '%');
    size_t members = step + (byte_at(pattern, step) == '^');
    for (step = members; step < pattern.size; step += pattern.data[step] == '%' ? 2 : 1) {
        if (pattern.data[step] != ']' || step == members) continue;
        mw_budget_step(self->L, step - members);
        return step + 1;
    }
    mw_raise(self->L, "malformed pattern (missing ']')");
}

static bool item_matches(const mw_matcher *self, size_t at, size_t step, size_t end) {
    if (at >= self->subject.size) return false;
    int byte = self->subject.data[at], first = self->pattern.data[step];
    if (first == '%') return in_class(byte, self->pattern.data[step + 1]);
    return first == '[' ? in_set(self, byte, step, end) : first == '.' || first == byte;
}

static size_t match_from(mw_matcher *self, size_t at, size_t step);

static size_t attempt(mw_matcher *self, size_t at, size_t step) {
    if (++self->depth > MAX_DEPTH) mw_raise(self->L, "pattern too complex");
    size_t end = match_from(self, at, step);
    self->depth--;
    return end;
}

static size_t match_longest(mw_matcher *self, size_t least, size_t step, size_t end) {
    size_t at = least;
    while (item_matches(self, at, step, end)) at++;
    mw_budget_step(self->L, at - least);
    size_t result;
    while ((result = attempt(self, at, end + 1)) == MW_NO_MATCH && at > least) at--;
    return result;
}

static size_t match_shortest(mw_matcher *self, size_t at, size_t step, size_t end) {
    size_t result;
    while ((result = attempt(self, at, end + 1)) == MW_NO_MATCH && item_matches(self, at, step, end)) at++;
    return result;
}

static size_t open_capture(mw_matcher *self, size_t at, size_t step) {
    if (self->count == MW_MAX_CAPTURES) mw_raise(self->L, "too many captures");
    bool is_position = byte_at(self->pattern, step + 1) == ')';
    self->captures[self->count++] = (mw_capture){at, at, is_position ? MW_CAPTURE_POSITION : MW_CAPTURE_OPEN};
    size_t result = attempt(self, at, step + 1 + is_position);
    self->count -= result == MW_NO_MATCH;
    return result;
}

static size_t close_capture(mw_matcher *self, size_t at, size_t step) {
    int index = self->count - 1;
    while (index >= 0 && self->captures[index].kind != MW_CAPTURE_OPEN) index--;
    if (index < 0) mw_raise(self->L, "invalid pattern capture");
    self->captures[index].kind = MW_CAPTURE_TEXT;
    self->captures[index].end = at;
    size_t result = attempt(self, at, step + 1);
    if (result == MW_NO_MATCH) self->captures[index].kind = MW_CAPTURE_OPEN;
    return result;
}

static size_t skip_balanced(const mw_matcher *self, size_t at, size_t step) {
    if (step + 4 > self->pattern.size) mw_raise(self->L, "malformed pattern (missing arguments to '%%b')");
    int opener = self->pattern.data[step + 2], closer = self->pattern.data[step + 3];
    if (at >= self->subject.size || self->subject.data[at] != opener) return MW_NO_MATCH;
    size_t start = at, open = 1;
    while (open && ++at < self->subject.size) {
        if (self->subject.data[at] == closer) open--;
        else open += self->subject.data[at] == opener;
    }
    mw_budget_step(self->L, at - start);
    return open ? MW_NO_MATCH : at + 1;
}

static size_t skip_repeat(const mw_matcher *self, size_t at, int number) {
    if (number < 1 || number > self->count || self->captures[number - 1].kind == MW_CAPTURE_OPEN) {
        mw_raise(self->L, "invalid capture index %%%d in pattern", number);
    }
    const mw_capture *capture = &self->captures[number - 1];
    size_t size = capture->end - capture->start;
    mw_budget_step(self->L, size);
    if (capture->kind == MW_CAPTURE_POSITION || size > self->subject.size - at) return MW_NO_MATCH;
    return memcmp(self->subject.data + capture->start, self->subject.data + at, size) ? MW_NO_MATCH : at + size;
}

/* For %b, %f and %1: moves both offsets past it, `at` to MW_NO_MATCH if it fails. False for any other item. */
static bool match_special(const mw_matcher *self, size_t *at, size_t *step) {
    int letter = self->pattern.data[*step] == '%' ? byte_at(self->pattern, *step + 1) : 0;
    if (letter == 'b' || isdigit(letter)) {
        *at = letter == 'b' ? skip_balanced(self, *at, *step) : skip_repeat(self, *at, letter - '0');
        *step += letter == 'b' ? 4 : 2;
        return true;
    }
    if (letter != 'f') return false;
    size_t set = *step + 2;
    if (byte_at(self->pattern, set) != '[') mw_raise(self->L, "missing '[' after '%%f' in pattern");
    *step = item_end(self, set);
    bool was_in = in_set(self, *at ? self->subject.data[*at - 1] : 0, set, *step);
    if (was_in || !in_set(self, byte_at(self->subject, *at), set, *step)) *at = MW_NO_MATCH;
    return true;
}

static size_t match_from(mw_matcher *self, size_t at, size_t step) {
    while (step < self->pattern.size && at != MW_NO_MATCH) {
        mw_budget_step(self->L, 1);
        int first = self->pattern.data[step];
        if (first == '(') return open_capture(self, at, step);
        if (first == ')') return close_capture(self, at, step);
        if (first == '$' && step + 1 == self->pattern.size) return at == self->subject.size ? at : MW_NO_MATCH;
        if (match_special(self, &at, &step)) continue;

        size_t end = item_end(self, step);
        int repeat = byte_at(self->pattern, end);
        bool optional = repeat == '*' || repeat == '-' || repeat == '?';
        if (!item_matches(self, at, step, end)) {
            if (!optional) return MW_NO_MATCH;
        } else if (repeat == '*' || repeat == '+') {
            return match_longest(self, at + (repeat == '+'), step, end);
        } else if (repeat == '-') {
            return match_shortest(self, at, step, end);
        } else if (repeat == '?') {
            size_t result = attempt(self, at + 1, end + 1);
            if (result != MW_NO_MATCH) return result;
        } else {
            at++;
        }
        step = end + optional;
    }
    return at;
}

size_t mw_match(mw_matcher *matcher, size_t at) {
    matcher->depth = matcher->count = 0;
    mw_budget_step(matcher->L, 1);
    return attempt(matcher, at, 0);
}
