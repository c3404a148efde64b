/* A sweep keeps a server's output in this file of the run, after this first line. */
#ifndef SD_MODEL_SERVER_LOG_H
#define SD_MODEL_SERVER_LOG_H

#define SD_SERVER_LOG "server.log"
#define SD_SERVER_LOG_HEADING "# stepdiff: output of the server"

#endif
