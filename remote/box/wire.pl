# The box's end of the connection. A frame is a length, then fields that each have a length.
use strict;
use warnings;
use Fcntl qw(:DEFAULT :flock :mode);
use POSIX ();
use Time::HiRes qw(time sleep);

my ($inbox, $heard, $spoke, $patience) = ('', time, time, 60);

# The client is gone or frozen. Unlike an error in one request, this ends the attempt.
sub abandon { die { abandoned => $_[0] } }

# Wait until one of the handles is ready, and meanwhile take in what the client sends.
sub await {
    my ($seconds, $readers, $writer) = @_;
    my ($read, $write) = ('', '');
    vec($read, fileno $_, 1) = 1 for \*STDIN, @$readers;
    vec($write, fileno $writer, 1) = 1 if $writer;
    return if select($read, $write, undef, $seconds) < 0;
    if (vec $read, 0, 1) {
        my $got = sysread STDIN, $inbox, 1 << 18, length $inbox;
        abandon('the connection closed') unless $got || (!defined $got && $! == POSIX::EAGAIN);
        $heard = time;
    }
    abandon("the client was silent for ${patience}s") if time - $heard > $patience;
    pulse() unless $writer;
    return grep { vec $read, fileno $_, 1 } @$readers;
}

# Called during long work too, so that the client can tell a busy box from a dead one.
sub pulse { reply('beat') if time - $spoke > $patience / 6 }

sub receive {
    await(0.2, []) until length $inbox >= 4 && length $inbox >= 4 + unpack 'N', $inbox;
    my $frame = substr $inbox, 0, 4 + unpack('N', $inbox), '';
    return unpack 'x4 (N/a*)*', $frame;
}

# Never blocks, or a frozen client would keep the lock for as long as the job had output.
sub reply {
    my $frame = pack 'N/a*', pack '(N/a*)*', @_;
    while (length $frame) {
        my $sent = syswrite STDOUT, $frame;
        abandon('the connection closed') unless defined $sent || $! == POSIX::EAGAIN;
        $sent ? substr($frame, 0, $sent, '') : await(0.2, [], \*STDOUT);
    }
    $spoke = time;
}

sub items { split /\0/, $_[0] }
sub joined { join "\0", @_ }

sub slurp {
    open my $file, '<:raw', $_[0] or return '';
    local $/;
    return <$file> // '';
}

sub store {
    my ($path, $content) = @_;
    open my $file, '>:raw', "$path.$$" or die "cannot write $path: $!\n";
    return if print({$file} $content) && close($file) && rename("$path.$$", $path);
    my $cause = "$!";
    close $file;
    unlink "$path.$$";
    die "cannot write $path: $cause\n";
}

sub entries {
    opendir my $folder, $_[0] or return;
    return grep { $_ ne '.' && $_ ne '..' } readdir $folder;
}

sub is_folder { lstat $_[0] && -d _ }

sub make_folders {
    my ($path) = @_;
    return if -d $path;
    make_folders($1) if $path =~ m{^(.+)/[^/]+/*\z}s;
    mkdir $path or -d $path or die "cannot create $path: $!\n";
}

# Links are removed and never followed.
sub remove {
    my ($path) = @_;
    return unless lstat $path;
    if (-d _) {
        chmod 0700, $path;
        remove("$path/$_") for entries($path);
        rmdir $path or die "cannot remove $path: $!\n";
    } else {
        unlink $path or die "cannot remove $path: $!\n";
    }
}
