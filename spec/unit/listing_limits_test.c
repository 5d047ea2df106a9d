#include "link/listing.h"
#include "link/out_of_band.h"
#include "link/route.h"
#include "unit.h"

static int count_answers(mw_listing *listing, uint64_t from, int queries, uint64_t now_ns) {
    mw_query query = {0};
    uint8_t page[MW_MAX_PAGE_BYTES];
    mw_ignored why;
    int count = 0;
    while (queries--)
        count += mw_listing_answer(listing, (mw_bytes){(uint8_t *)&query, sizeof query}, from, now_ns, page, &why) > 0;
    return count;
}

/* Listing queries */
TEST(a_listing_answers_fifty_a_second_for_an_address_and_a_thousand_in_all) {
    mw_listing listing = {0};
    mw_listing_set(&listing, mw_bytes_of("a listing of sixteen bytes or more"));
    assert_int_equal(count_answers(&listing, 1, 51, 0), 50);
    assert_int_equal(count_answers(&listing, 1, 51, 500000000), 25);
    int total = 0;
    for (uint32_t from = 1; from <= 30; from++) total += count_answers(&listing, from, 50, 9000000000);
    assert_int_equal(total, 1000);
    mw_buf_free(&listing.content);
}

TEST(an_address_counts_as_its_ipv4_address_or_its_ipv6_prefix_of_64_bits) {
    const mw_address one = {{0x20, 1, [7] = 1, [15] = 1}}, same = {{0x20, 1, [7] = 1, [8] = 9}, .port = 9};
    assert_true(mw_subscriber(&one) == mw_subscriber(&same));
    assert_true(mw_subscriber(&one) != mw_subscriber(&(mw_address){{0x20, 1, [7] = 2, [15] = 1}}));
    assert_true(mw_subscriber(&(mw_address){{MW_IPV4_PREFIX, 10, 0, 0, 1}}) !=
                mw_subscriber(&(mw_address){{MW_IPV4_PREFIX, 10, 0, 0, 2}}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listing_answers_fifty_a_second_for_an_address_and_a_thousand_in_all),
        cmocka_unit_test(an_address_counts_as_its_ipv4_address_or_its_ipv6_prefix_of_64_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
