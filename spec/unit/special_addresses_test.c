#include <arpa/inet.h>
#include <stdio.h>

#include "os/special_addresses.h"
#include "unit.h"

/* Each IPv4 address is also tried in the IPv6 forms that lead to it. */
static void check(const char *list, bool is_special) {
    static const char *const ipv4_prefixes[] = {"::ffff:", "64:ff9b::", "2606:4700::5efe:", "2606:4700::200:5efe:"};
    char word[64], text[128];
    for (int used; sscanf(list, "%63s%n", word, &used) == 1; list += used) {
        bool is_ipv6 = strchr(word, ':');
        for (size_t form = 0; form < (is_ipv6 ? 1 : 4); form++) {
            uint8_t ip[MW_IP_BYTES];
            (void)snprintf(text, sizeof text, "%s%s", is_ipv6 ? "" : ipv4_prefixes[form], word);
            assert_int_equal(inet_pton(AF_INET6, text, ip), 1);
            if (mw_is_special_address(ip) != is_special) fail_msg("%s is classified wrongly", text);
        }
    }
}

TEST(both_ends_of_each_special_ipv4_range_are_special) {
    check("0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.0 127.255.255.255 "
          "168.63.129.16 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.0 192.0.0.255 192.0.2.0 "
          "192.0.2.255 192.88.99.0 192.88.99.255 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 198.51.100.0 "
          "198.51.100.255 203.0.113.0 203.0.113.255 224.0.0.0 240.0.0.0 255.255.255.255",
          true);
}

TEST(their_neighbours_are_public) {
    check("1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 168.63.129.15 "
          "168.63.129.17 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 191.255.255.255 192.0.1.0 192.0.3.0 "
          "192.88.98.255 192.88.100.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 198.51.99.255 "
          "198.51.101.0 203.0.112.255 203.0.114.0 223.255.255.255",
          false);
}

TEST(ipv6_is_special_outside_global_unicast_and_in_tunnels) {
    check(":: ::1 ::127.0.0.1 ::8.8.8.8 ::ffff:0:127.0.0.1 64:ff9b:1::1 100::1 1fff:ffff:: 4000:: 5f00::1 fc00:: "
          "fd00:ec2::254 fe80::1 fec0::1 ff02::1 2001:: 2001:1ff:ffff:: 2001:db8:: 2001:db8:ffff:: 2002:7f00:1:: "
          "2002:ffff:: 3fff:: 3fff:fff::",
          true);
    check("2000:: 2001:200:: 2001:db7:ffff:: 2001:db9:: 2003:: 2606:4700::1 2606:4700::10.0.0.1 3fff:1000::", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_of_each_special_ipv4_range_are_special),
        cmocka_unit_test(their_neighbours_are_public),
        cmocka_unit_test(ipv6_is_special_outside_global_unicast_and_in_tunnels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
