# The synced tree, which is the current folder. Paths start with `./`.
# For each folder the manifest holds the names of the files that we wrote, their stamps, and the
# folder's own stamp from a moment when it held nothing else.

my (%manifest, %edited, %checked, $incoming);
my $MANIFEST = 'gates-manifest-1';

# No program can set a change time, so an equal stamp means an untouched file.
sub stamp { pack 'd2', (Time::HiRes::lstat($_[0]))[10, 1], 0, 0 }

sub parts { $_[0] =~ m{^(.*)/([^/]+)\z}s }

sub files_of {
    my ($folder) = @_;
    return $edited{$folder} //= do {
        my ($names, $stamps) = @{ $manifest{$folder} //= ['', '', ''] };
        my %files;
        @files{ items($names) } = unpack '(a16)*', $stamps;
        \%files;
    };
}

# A folder ends with `/`, and with `//` if it tells git to ignore all that it holds.
sub described {
    my ($path) = @_;
    return $path unless is_folder($path);
    return lstat("$path/.gitignore") && -f _ && slurp("$path/.gitignore") =~ /^\*$/m ? "$path//" : "$path/";
}

# Returns the generation, the files of ours that were changed, and what we did not put here.
sub scan {
    my %client_knows = map { $_ => 1 } @_;
    my ($format, $generation, @records) = unpack '(N/a*)*', slurp('../manifest');
    ($generation, @records) = ('') unless ($format // '') eq $MANIFEST;
    %edited = %checked = ();
    %manifest = ('.' => ['', '', '']);
    while (my ($folder, @record) = splice @records, 0, 4) { $manifest{$folder} = \@record }
    my (%real, @changed, @strangers);
    for my $folder (sort keys %manifest) {
        my ($parent) = parts($folder);
        next unless !$parent || $real{$parent} && is_folder($folder);
        chmod 0755, $folder if $parent && ((stat _)[2] & 0700) != 0700;
        $real{$folder} = 1;
    }
    my @trusted = $client_knows{$generation} ? keys %real : ();
    my %suspect = map { $_ => 1 } touched(@trusted);
    for my $folder (grep { $suspect{$_} || !$real{$_} || !@trusted } keys %manifest) {
        pulse();
        my ($files, $seen) = (files_of($folder), stamp($folder));
        my $comparable = @trusted && $real{$folder};
        push @changed, map { "$folder/$_" } grep { !$comparable || $files->{$_} ne stamp("$folder/$_") } keys %$files;
        my @found = grep { !$files->{$_} && !$real{"$folder/$_"} } $real{$folder} ? entries($folder) : ();
        push @strangers, map { described("$folder/$_") } @found;
        $manifest{$folder}[2] = !@found && is_settled($seen) ? $seen : '';
    }
    return $generation, joined(@changed), joined(@strangers);
}

# False while a second change could still get the same time. Some disks count whole seconds.
sub is_settled {
    my $changed = unpack 'd', $_[0];
    return time - $changed > ($changed == int $changed ? 2.1 : 0.025);
}

sub is_untouched {
    my ($folder, $top) = @_;
    my ($names, $stamps, $own) = @{ $manifest{$folder} };
    return 0 unless $own eq stamp($folder) && chdir $folder;
    my $now = pack 'd*', map { (Time::HiRes::lstat($_))[10, 1] } items($names);
    chdir $top or die "cannot return to the tree: $!\n";
    return $now eq $stamps;
}

# The folders that need a closer look. This is most of a warm attempt's time, so two processes share it.
sub touched {
    my @theirs = splice @_, @_ / 2;
    opendir my $top, '.' and pipe my $from, my $to or die "cannot read the tree: $!\n";
    my $helper = fork // die "cannot start a process: $!\n";
    unless ($helper) {
        close $from;
        POSIX::_exit(eval { print {$to} joined(grep { !is_untouched($_, $top) } @theirs) and close $to } ? 0 : 1);
    }
    close $to;
    my @found = grep { pulse(); !is_untouched($_, $top) } @_;
    my $answer = do { local $/; <$from> } // '';
    waitpid $helper, 0;
    return @found, $? ? @theirs : items($answer);
}

sub children {
    return joined(map { my $folder = $_; map { described("$folder/$_") } entries($folder) } items($_[0]));
}

# False if a link or a file stands where a folder was: what lies behind it is not ours.
sub is_reachable {
    my ($parent) = parts($_[0]);
    return !$parent || is_reachable($parent) && is_folder($_[0]);
}

sub drop {
    for my $path (items($_[0])) {
        my ($folder, $name) = parts($path =~ s{/\z}{}r);
        delete files_of($folder)->{$name} if $manifest{$folder} && $path !~ m{/\z};
        next unless is_reachable($folder);
        $path =~ m{/\z} ? rmdir $path : remove($path);
    }
    my %subfolders;
    $subfolders{ (parts($_))[0] // '' }++ for keys %manifest;
    for my $folder (reverse sort keys %manifest) {
        next if $folder eq '.' || $subfolders{$folder};
        next if $edited{$folder} ? %{ $edited{$folder} } : length $manifest{$folder}[0];
        delete $_->{$folder} for \%manifest, \%edited;
        my ($parent) = parts($folder);
        $subfolders{$parent}--;
        $manifest{$parent}[2] = '';  # it may stay, as a folder that is not ours
        rmdir $folder if is_reachable($folder);
    }
}

sub make_way {
    my ($folder) = @_;
    return if $folder eq '.' || $checked{$folder}++;
    make_way((parts($folder))[0]);
    $manifest{$folder} //= ['', '', ''];
    return if is_folder($folder);
    remove($folder);
    mkdir $folder or die "cannot create $folder: $!\n";
}

sub data {
    unless ($incoming) {
        unlink '../incoming';
        sysopen $incoming, '../incoming', O_WRONLY | O_CREAT | O_EXCL, 0600 or give_up("$!");
    }
    # On a full disk a write is first cut short, and only the next one says why.
    for (my $done = 0; $done < length $_[0];) {
        $done += syswrite($incoming, $_[0], length $_[0], $done) // give_up("$!");
    }
}

# Half a file would keep the disk full.
sub give_up {
    undef $incoming;
    unlink '../incoming';
    die 'cannot write in ', POSIX::getcwd(), ": $_[0]\n";
}

# A file appears whole, by a rename, and never through a link that was there.
sub land {
    my ($path, $mode, $content) = @_;
    if ($mode eq 'link') {
        unlink '../incoming';
        symlink $content, '../incoming' or die "cannot make the link $path: $!\n";
    } else {
        data($content);
        chmod($mode, $incoming) && close($incoming) or die "cannot write $path: $!\n";
        undef $incoming;
    }
    remove($path) if is_folder($path);
    rename '../incoming', $path or die "cannot write $path: $!\n";
}

sub put {
    my ($folder, $name) = parts($_[0]);
    make_way($folder);
    land(@_);
    files_of($folder)->{$name} = stamp($_[0]);
}

sub commit {
    my ($generation) = @_;
    while (my ($folder, $files) = each %edited) {
        @{ $manifest{$folder} }[0, 1] = (joined(keys %$files), join '', values %$files);
    }
    store('../manifest', pack '(N/a*)*', $MANIFEST, $generation, map { $_, @{ $manifest{$_} } } keys %manifest);
    # Until the file system's clock has moved on, an edit would leave a stamp as it is.
    my $written = stamp('../manifest');
    sleep 0.001 while utime(undef, undef, '../manifest') && stamp('../manifest') eq $written;
    return;
}

# Every regular file at or below the paths, each followed by its change time and inode.
sub survey {
    my @left = grep { m{^/} || is_reachable((parts($_))[0] // '.') } items($_[0]);
    my @found;
    while (defined(my $path = pop @left)) {
        pulse();
        next unless lstat $path;
        if (-d _) { push @left, map { "$path/$_" } grep { $_ ne '.git' } entries($path) }
        elsif (-f _) { push @found, $path, sprintf '%.9f %.0f', unpack 'd2', stamp($path) }
    }
    return joined(@found);
}

sub get {
    for my $path (items($_[0])) {
        sysopen my $file, $path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK or die "cannot read $path: $!\n";
        while (sysread($file, my $chunk, 1 << 18) // die "cannot read $path: $!\n") { reply('out', $chunk) }
        reply('end', (stat $file)[2] & 0777);
    }
    return;
}
