#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

char **mw_process_start(char **arguments) {
    /* A closed standard stream must not be mistaken later for a socket that took its number. */
    for (int fd = 0; fd <= 2; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) return NULL;
    }
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN); /* a write past a limit on file size fails, as on a full disk */
    return arguments;
}

void mw_process_restart(char **arguments) {
    (void)setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL); /* it would outlast the handler of its signal */
    (void)execvp(arguments[0], arguments);
}

void mw_process_keep_files_private(void) {
    umask(S_IRWXG | S_IRWXO);
}

void mw_process_write(int descriptor, const char *text, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, text + done, size - done);
        if (count >= 0) done += (size_t)count;
        else if (errno == EAGAIN) poll(&(struct pollfd){descriptor, POLLOUT}, 1, -1);
        else if (errno != EINTR) return;
    }
}
